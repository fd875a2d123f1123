import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../support/sandbox.ts';

test('types flow along a chain, and a wrong chain does not compile', async () => {
  const tsc = path.join(ROOT, 'node_modules/.bin/tsc');
  const { done } = sandbox().start(tsc, ['--project', path.join(import.meta.dirname, 'types')]);
  expect(await done).toMatchObject({ stdout: '', status: 0 });
});
