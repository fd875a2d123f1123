import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { CLI, sandbox } from '../support/sandbox.ts';
import { IS_SOAK, soakCases } from '../support/soak.ts';
import damage from './damage.cjs';
import {
  DAMAGES,
  JOBS,
  OLD_OUTPUT,
  expectClearError,
  expectSuccess,
  leftovers,
  runWithFault,
  scratchFiles,
  startWithFault,
  stateOfOutput,
  until,
  wordBox,
} from './support.ts';

const RUN = [...JOBS.commands, '--output', 'out'];

test.for(soakCases(DAMAGES, 2))('when a run file is damaged (%s), its map alone is run again', async (how) => {
  const box = wordBox();
  const { child, done } = startWithFault(box, RUN, { action: 'SIGSTOP', from: '^mkdir .*reduce', at: 0 });
  await until(async () => expect((await box.sh(`ps -o stat= -p ${child.pid}`)).stdout).toContain('T'));
  damage(scratchFiles(box, /step1-map-1-.*run-0$/)[0]!, how);
  child.kill('SIGCONT');
  const outcome = await done;
  expectSuccess(box, outcome);
  expect(outcome.stderr).toMatch(/step1-map-1: .*damaged[^]*map: 3 tasks, 2 already done/);
});

test('a spill that is damaged before its own task reads it costs one attempt', async () => {
  const box = wordBox();
  const args = [...RUN, '--combiner', './sum.sh', '--workers', '1', '--memory', '4K'];
  const outcome = await runWithFault(box, args, { action: 'damage', how: 'flip', pick: 20, from: 'run-1$', at: 0 });
  expectSuccess(box, outcome);
  expect(outcome.stderr).toContain('attempt 1 failed');
});

test('a piece of the output that is removed while it is written costs one attempt', async () => {
  const input = 'a line of text\n'.repeat(100_000);
  const box = sandbox({ in: input });
  const args = ['run', '--input', 'in', '--reducers', '0', '--workers', '0', '--split-size', '1G'];
  const outcome = await runWithFault(box, args, { action: 'damage', how: 'remove', pick: 0, from: 'piece$', at: 1 });
  expect(outcome.stderr).toContain('attempt 1 failed');
  expect(outcome.stdout === input).toBe(true);
});

test('scratch is private whatever the umask, and the output is not', async () => {
  const box = wordBox();
  const outcome = await box.sh(`umask 0; mr run --input in/0.txt --output out --mapper 'ls -ld ../tmp/* .out.*'`);
  expect(outcome.status).toBe(0);
  expect(box.read('out/part-00000').match(/^.{10}/gm)).toEqual(['drwx------', 'drwx------']);
  expect(fs.statSync(box.at('out')).mode & 0o777).toBe(0o777);
});

test.for(['--input big', '< big', '--input big --reducers 0'])(
  'a file size limit with %s is named, and all is cleared',
  async (args) => {
    const box = wordBox({ ...OLD_OUTPUT, big: Array.from({ length: 100_000 }, (_, n) => `${n}\n`).join('') });
    expectClearError(
      await box.sh(`ulimit -f 64; mr run --output out --overwrite ${args}`),
      /too large in \/.*--tmp-dir/,
    );
    expect([stateOfOutput(box), leftovers(box)]).toEqual(['old', []]);
  },
);

test('a standard output that cannot be written is named, and all is cleared', async () => {
  // There is room for a part of the one write that the result takes.
  const box = wordBox({ full: 'x'.repeat(63 * 1024) });
  expectClearError(await box.sh('ulimit -f 64; mr run --input in >> full'), 'standard output');
  expect(leftovers(box)).toEqual([]);
});

/** A command gets a process for each file, which makes 5,000 of them a matter for test/integration. */
test.runIf(IS_SOAK).for([
  ['functions', 5000, 500, 'job.js --split-size 8K'],
  ['commands', 300, 300, '--mapper cat --reducer cat'],
] as const)('%s: %i files and %i reducers need under 256 descriptors', async ([, files, reducers, job]) => {
  const lines = Array.from({ length: files }, (_, n) => `key${n}\t${n}\n`);
  const box = sandbox(Object.fromEntries(lines.map((line, n) => [`in/${n}`, line])));
  box.write(
    'job.js',
    `import { job } from 'mr-engine';
    export default job.map((line, emit) => emit(...line.split('\\t'))).reduce((key, values) => [...values].join());`,
  );
  const outcome = await box.sh(
    `ulimit -n 256; mr run ${job} --input in --output out --reducers ${reducers} --max-attempts 1`,
  );
  expect(outcome.status, outcome.stderr).toBe(0);
  expect(box.list('out')).toHaveLength(reducers + 1);
  expect((await box.sh('cat out/part-*')).stdout.split(/(?<=\n)/).sort()).toEqual(lines.sort());
});

test.runIf(process.platform === 'linux')(
  'on many cores, the default number of workers fits the descriptors',
  async () => {
    const box = sandbox({
      'cores.cjs': 'require("os").availableParallelism = () => 96;',
      in: 'a line of text\n'.repeat(20_000),
    });
    const args = `--input in --split-size 12K --mapper 'sleep 0.3; cat' --max-attempts 1`;
    const outcome = await box.sh(`ulimit -n 128; node -r ./cores.cjs ${CLI} run ${args}`);
    expect(outcome.status, outcome.stderr).toBe(0);
    expect(outcome.stdout === box.read('in')).toBe(true);
  },
);

test('a record past the limit is refused once, by its file and offset', async () => {
  const text = `short\n${'x'.repeat(3 * 2 ** 20)}\nshort\n`;
  const box = wordBox({ long: text, 'long.gz': gzipSync(text) as never });
  for (const [args, message] of [
    [['--input', 'long', '--mapper', 'cat', '--split-size', '256K'], /long has .* at offset 6\b/],
    [['job.js', '--input', 'long.gz'], /long\.gz has .* at offset 6\b/],
    [['--input', 'in/0.txt', '--mapper', 'cat long'], /command wrote .* at offset 6\b/],
  ] as const) {
    const outcome = await box.mr(['run', ...args, '--max-record-size', '1M']);
    expectClearError(outcome, message);
    expect(outcome.stderr).not.toContain('trying again');
  }
  expect((await box.mr(['run', '--input', 'long', '--reducers', '0', '--memory', '1M'])).stdout === text).toBe(true);
});

test.runIf(IS_SOAK)('by default, a file of 8 GB with no line break is refused', async () => {
  const box = sandbox({ endless: 'first\n' });
  fs.truncateSync(box.at('endless'), 8e9);
  expectClearError(
    await box.mr(['run', '--input', 'endless']),
    /endless has a record of over 268435456 bytes at offset 6/,
  );
});
