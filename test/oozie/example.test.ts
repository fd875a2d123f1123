import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/sandbox.ts';

test('examples/oozie runs as its README says, and its flags skip finished work', async () => {
  const box = sandbox();
  fs.cpSync(path.join(ROOT, 'examples/oozie'), box.dir, { recursive: true });
  const [, commands, output] = /```sh\n([^]*?)```\s*```text\n([^]*?)```/.exec(box.read('README.md'))!;
  const first = await box.sh(`set -e\n${commands}`);
  expect(first.status, first.stderr).toBe(0);
  expect(first.stdout.slice(-output!.length)).toBe(output);
  expect((await box.sh('mr hadoop fs -cat "/oozie-example/reports/*/errors.txt"')).stdout).toBe('1\n0\n2\n');

  const rerun = await box.sh('mr coordinator rerun last --date 2021-03-02');
  expect(rerun).toMatchObject({ status: 0, stderr: expect.stringContaining('is-clean] goes to summarise') });
  const again = await box.sh('mr coordinator run --config job.properties');
  expect(again.stderr.match(/has-report\] goes to end/g)).toHaveLength(3);

  const broken = await box.sh(
    'mr workflow run app --config job.properties -D day=none -D logs=/absent -D clean=/c -D report=/r',
  );
  expect(broken).toMatchObject({ status: 1, stderr: expect.stringContaining('No report for none: clean failed:') });
});
