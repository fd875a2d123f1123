import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT, sandbox } from '../../support/sandbox.ts';
import { sparkEnvironment } from './cluster.ts';

const page = fs.readFileSync(path.join(ROOT, 'docs/spark.md'), 'utf8').replaceAll('spark://big:7077', 'local');
const block = (language: string) => new RegExp(`^\`\`\`${language}\\n([^]*?)^\`\`\``, 'm').exec(page)![1]!;
const [module, commands, streaming, task] = block('sh').trimEnd().split('\n');
const COUNTS = 'be\t2\nnot\t1\nor\t1\nto\t2\n';

/** The job and the task are in one module, so the hosts must load the workflow layer too. */
const PIPELINE = `
  import { directory, task } from 'mr-engine/workflow';
  export { default } from './wordcount.ts';
  export const Counts = task({
    name: 'Counts',
    output: () => directory('daily'),
    run: ({ runJob }) => runJob(new URL(import.meta.url), { input: 'books' }),
  });`;

test.each([
  ['a job module', module, 'counts', COUNTS],
  ['commands', commands, 'sums', COUNTS],
  ['mr streaming', streaming, 'words', 'be\t1\nbe\t1\nnot\t1\nor\t1\nto\t1\nto\t1\n'],
  ['a workflow task', task, 'daily', COUNTS],
  ['the API', 'node api.mjs', 'totals', COUNTS],
])('the example of %s runs on Spark', async (_, line, output, expected) => {
  const box = sandbox({ 'books/hamlet': 'to be or\nnot to be\n', 'pipeline.ts': PIPELINE, 'api.mjs': block('js') });
  fs.cpSync(path.join(ROOT, 'examples/wordcount'), box.dir, { recursive: true });
  const env = sparkEnvironment();
  // The JVM's log shows that the job did not simply run locally.
  env.SPARK_SUBMIT_OPTS += ` -Xlog:gc:file=${box.at('jvm.log')}`;
  const { status, stderr } = await box.sh(line!, { env });
  expect(status, stderr).toBe(0);
  expect([box.read(`${output}/part-00000`), box.exists('jvm.log')]).toEqual([expected, true]);
});
