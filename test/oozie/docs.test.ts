import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/sandbox.ts';
import { action, app, workflow } from './support.ts';

function block(page: string, language: string) {
  return new RegExp(`\`\`\`${language}\\n([^]*?)\`\`\``).exec(fs.readFileSync(path.join(ROOT, page), 'utf8'))![1]!;
}

test('the schedule of the docs', async () => {
  const box = sandbox({ 'nightly.ts': block('docs/schedules.md', 'ts') });
  const { status, stdout } = await box.sh(`set -e\n${block('docs/schedules.md', 'sh')}`);
  expect(status).toBe(0);
  expect(stdout).toContain('2021-03-04T01:30Z  2021-03-04T02\n');
  expect(box.list('counts')).toEqual(['2021-03-04.txt', '2021-03-05.txt', '2021-03-08.txt']);
  expect(box.read('counts/2021-03-08.txt')).toBe('2\n');
});

test('the handlers of the docs', async () => {
  const box = app({
    'handlers.ts': block('docs/oozie.md', 'ts'),
    'fs/app/workflow.xml': workflow([
      action('mail', '<email xmlns="uri:oozie:email-action:0.2"><to>ops</to><subject>${wf:name()}</subject></email>'),
    ]),
  });
  expect((await box.run('workflow run', '--handlers', 'handlers.ts')).status).toBe(0);
  expect(box.read('fs/outbox.txt')).toBe('ops: demo\n');
});
