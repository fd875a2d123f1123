import fs from 'node:fs';
import path from 'node:path';
import { expect } from 'vitest';
import { CLI, sandbox } from '../support/sandbox.ts';

const DIRECTORY = path.join(import.meta.dirname, 'oozie');

/** The names of the cases that do, or do not, need a JDK. */
export function oozieCases({ needJdk }: { needJdk: boolean }) {
  return fs
    .readdirSync(DIRECTORY)
    .filter((file) => file.endsWith('.json'))
    .flatMap((file) =>
      JSON.parse(fs.readFileSync(path.join(DIRECTORY, file), 'utf8'))
        .cases.filter(({ setup }) => Boolean(setup) === needJdk)
        .map(({ name }) => `${path.basename(file, '.json')}/${name}`),
    );
}

export async function checkOozieCase(name: string) {
  const runner = path.join(import.meta.dirname, 'run-oozie.mjs');
  const { stdout } = await sandbox().start(process.execPath, [runner, '--cmd', `node ${CLI}`, '--only', name]).done;
  expect(stdout).toContain(`ok   ${name}\n`);
}
