import { expect, test } from 'vitest';
import { CLI, sandbox } from '../support/sandbox.ts';
import { soakCases } from '../support/soak.ts';
import { JOBS, expectClearError, expectSuccess, leftovers, processesOf, until, wordBox } from './support.ts';

const OUT = ['--output', 'out', '--workers', '2'];
const mishaps = (...names: string[]) => Object.fromEntries(names.map((name) => [`mishaps/${name}`, '']));

test.for(
  soakCases(
    [
      ['commands', 'killed'],
      ['commands', 'group'],
      ['commands', 'silent'],
      ...['throws', 'null', 'rejects', 'exits', 'late', 'silent', 'spins'].map((kind) => ['functions', kind]),
    ] as [keyof typeof JOBS, string][],
    2,
  ),
)('%s: an attempt that %s is repeated, and counts for nothing', async ([job, kind]) => {
  const box = wordBox(mishaps(`map-${kind}`, `reduce-${kind}`));
  const timeout = /silent|spins/.test(kind) ? ['--task-timeout', '1', '--max-attempts', '20'] : [];
  const outcome = await box.mr([...JOBS[job], ...OUT, ...timeout]);
  expectSuccess(box, outcome);
  expect(outcome.stderr).toMatch(/map-\d+: attempt 1 failed/);
  expect(outcome.stderr).toMatch(/reduce-\d+: attempt 1 failed/);
  expect([...leftovers(box), ...processesOf(box)]).toEqual([]);
});

test.for([
  [[], 4],
  [['--max-attempts', '1'], 1],
  [['--max-attempts', '6'], 6],
] as [string[], number][])('with %j a task is tried %i times', async ([args, attempts]) => {
  const box = wordBox();
  const mapper = 'echo "$mapreduce_task_attempt_id" >> tried; echo broken >&2; exit 3';
  const outcome = await box.mr(['run', '--mapper', mapper, '--input', 'in/0.txt', ...OUT, ...args]);
  expectClearError(outcome, /status 3[^]*broken/);
  expect(new Set(box.read('tried').trim().split('\n')).size).toBe(attempts);
  expect([box.exists('out'), leftovers(box)]).toEqual([false, []]);
});

test('a task that is always silent fails, and one that reports may take longer than the timeout', async () => {
  const box = wordBox();
  const args = ['run', '--input', 'in/0.txt', '--task-timeout'];
  expectClearError(await box.mr([...args, '200ms', '--mapper', 'sleep 600']), /timed out.*--task-timeout/);
  const reporting = 'for i in $(seq 25); do echo reporter:status:$i >&2; sleep 0.1; done; echo done';
  expect((await box.mr([...args, '2', '--mapper', reporting])).stdout).toBe('done\n');
});

test('a fault that cannot heal is not tried again', async () => {
  const box = wordBox({ 'crlf.sh': '#!/bin/sh\r\ncat\r\n', 'lost.sh': '#!/no/such/shell\n', 'plain.sh': 'cat\n' });
  for (const [script, cause] of Object.entries({ crlf: 'CRLF', lost: '/no/such/shell', plain: 'chmod +x' })) {
    const outcome = await box.mr(['run', '--mapper', `./${script}.sh`, '--input', 'in']);
    expectClearError(outcome, cause);
    expect(outcome.stderr).not.toContain('trying again');
  }
});

test('a command whose input is cut short by a kill is run again', async () => {
  const killFeeder = `ps -A -o pgid=,pid=,comm= | awk -v g="$(ps -o pgid= $$)" '$1 == g + 0 && $3 ~ /cat$/ { print $2 }' | xargs kill -9`;
  const box = sandbox({ in: 'line\n'.repeat(500_000), once: '' });
  const mapper = `read -r _; if rm once 2>/dev/null; then ${killFeeder}; fi; wc -l | tr -d ' '`;
  const outcome = await box.mr(['run', '--mapper', mapper, '--input', 'in']);
  expect(outcome.stderr).toContain('attempt 1 failed');
  expect(outcome.stdout).toBe('499999\n');
});

test.for([
  ['commands', 'SIGKILL', 'silent'],
  ['commands', 'SIGINT', 'silent'],
  ['commands', 'SIGTERM', 'silent'],
  ['functions', 'SIGINT', 'spins'],
  ['functions', 'SIGKILL', 'silent'],
] as const)('%s: %s leaves no process and no output', async ([job, signal, kind]) => {
  const box = wordBox(mishaps(`reduce-${kind}`));
  const { child, done } = box.start(process.execPath, [CLI, ...JOBS[job], ...OUT]);
  await until(() => expect(box.exists('hanging')).toBe(true));
  if (job === 'commands') expect(processesOf(box)).not.toEqual([]);
  child.kill(signal);
  expect((await done).status).toBe({ SIGKILL: null, SIGINT: 130, SIGTERM: 143 }[signal]);
  await until(() => expect(processesOf(box)).toEqual([]));
  expect(box.exists('out')).toBe(false);
  expect(leftovers(box)).toHaveLength(signal === 'SIGKILL' ? 2 : 0);
  await box.mr(['run'], { input: 'any other job\n' });
  expect(leftovers(box)).toEqual([]);
});

test.for(
  soakCases(
    [
      ['a Map', 'const kept = new Map(); for (let n = 0; ; n++) kept.set(n, n);', '2'],
      ['small objects', 'for (let list = null; ; ) list = { list };', '2'],
      ['a Map in the calling thread', 'const kept = new Map(); for (let n = 0; ; n++) kept.set(n, n);', '0'],
    ],
    3,
  ),
)('a function that fills the heap with %s gets advice', async ([, body, workers]) => {
  const box = wordBox({ 'hog.js': `import { job } from 'mr-engine'; export default job.map(() => { ${body} });` });
  const env = { NODE_OPTIONS: '--max-old-space-size=128' };
  const outcome = await box.sh(`ulimit -c 0; mr run hog.js --input in --output out --workers ${workers}`, { env });
  expect(outcome.status).not.toBe(0);
  expect(outcome.stderr).toMatch(/ran out of memory\. Emit records.*--max-old-space-size/);
  expect(box.exists('out')).toBe(false);
  await box.mr(['run'], { input: 'any other job\n' });
  expect([...leftovers(box), ...processesOf(box)]).toEqual([]);
});
