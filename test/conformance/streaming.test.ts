import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { CLI, sandbox } from '../support/sandbox.ts';
import { soakCases } from '../support/soak.ts';

const groups = fs.readdirSync(path.join(import.meta.dirname, 'streaming'));

test.each(groups)('the cases recorded from Hadoop in %s', async (group) => {
  const recorded = JSON.parse(fs.readFileSync(path.join(import.meta.dirname, 'streaming', group), 'utf8'));
  const cases = soakCases(recorded.cases, 5);
  const box = sandbox({ [`cases/${group}`]: JSON.stringify({ cases }) });
  const runner = [path.join(import.meta.dirname, 'run-streaming.mjs'), '--cases', 'cases'];
  const { stdout } = await box.start(process.execPath, [...runner, '--cmd', `node ${CLI} streaming`]).done;
  expect(stdout).toBe(`${cases.length} passed, 0 failed\n`);
});
