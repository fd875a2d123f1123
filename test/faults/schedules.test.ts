// A seed chooses a job, its settings, and what goes wrong. FAULT_SEEDS=1-1000 runs more seeds, or one again.
import { hash } from 'node:crypto';
import { afterAll, expect, test } from 'vitest';
import type { Outcome } from '../support/sandbox.ts';
import { soakSize } from '../support/soak.ts';
import {
  type Box,
  COMMIT,
  DAMAGES,
  type Fault,
  JOBS,
  OLD_OUTPUT,
  expectClearError,
  expectSuccess,
  hasFired,
  leftovers,
  processesOf,
  runWithFault,
  stateOfOutput,
  until,
  wordBox,
} from './support.ts';

const [first = 1, last = first] = (process.env.FAULT_SEEDS ?? `1-${soakSize(200, 6)}`).split('-').map(Number);
const tally: Record<string, number> = {};
const count = (name: string, by = 1) => (tally[name] = (tally[name] ?? 0) + by);
if (process.env.FAULT_SEEDS) afterAll(() => console.log(JSON.stringify(tally)));

function scheduleOf(seed: number) {
  let draws = 0;
  const below = (limit: number) => hash('sha256', `${seed} ${draws++}`, 'buffer').readUInt32LE() % limit;
  const oneOf = <T>(...choices: T[]) => choices[below(choices.length)]!;
  const job = oneOf('commands', 'commands', 'functions' as const);
  const workers = oneOf(0, 1, 2);
  const inThreads = job === 'functions' && workers > 0;
  const [parts, resume, overwrite] = [oneOf(1, 1, 3), oneOf(true, false), oneOf(true, false)];
  const args = [...JOBS[job], '--output', 'out', '--workers', String(workers), '--memory', oneOf('4K', '16K', '8M')];
  if (job === 'functions') args.push('--split-size', oneOf('1K', '2K', '1M'));
  if (parts > 1) args.push('--reducers', String(parts));
  if (resume) args.push('--resume');
  if (overwrite) args.push('--overwrite');
  if (below(4) === 0) args.push('--compress-scratch');

  const kinds =
    job === 'commands'
      ? ['killed', 'group', 'exits']
      : ['throws', 'null', 'rejects', ...(inThreads ? ['exits', 'late'] : [])];
  const mishaps = Array.from(
    { length: oneOf(0, 0, 1, 2) },
    (_, n) => `${oneOf('map', 'reduce')}-${oneOf(...kinds)}-${n}`,
  );
  const fault = (): Fault => {
    const action = oneOf<Fault['action']>(
      'SIGKILL',
      'SIGKILL',
      'SIGKILL',
      'SIGINT',
      'ENOSPC',
      'EIO',
      'damage',
      'damage',
    );
    if (action !== 'damage' && below(3) === 0) return { action, from: COMMIT, at: below(overwrite ? 12 : 9) };
    const thread = inThreads ? oneOf('main', 'worker', 'worker' as const) : 'main';
    const at = below(inThreads ? (thread === 'main' ? 12 : 16) : 32);
    return { action, thread, at, how: oneOf(...DAMAGES), pick: below(100_000) };
  };
  return { args, parts, overwrite, mishaps, faults: Array.from({ length: oneOf(1, 1, 1, 2) }, fault) };
}

/** The right output, or else the earlier one untouched and an ending that fits the fault. */
function judge(box: Box, outcome: Outcome, fault: Fault, { parts, overwrite }: ReturnType<typeof scheduleOf>) {
  const state = stateOfOutput(box, parts);
  if (outcome.status === 0) {
    expectSuccess(box, outcome, parts);
    return 'right output';
  }
  expect(hasFired(box), outcome.stderr).toBe(true);
  if (fault.action === 'SIGKILL') {
    expect(outcome.signal).toBe('SIGKILL');
    if (overwrite && state === 'missing') expect(leftovers(box).join()).toContain('.mr-previous-');
    return 'killed';
  }
  expect(state).toBe(overwrite ? 'old' : 'missing');
  if (fault.action === 'SIGINT') {
    expect(outcome.status, outcome.stderr).toBe(130);
    return 'interrupted';
  }
  expectClearError(
    outcome,
    { ENOSPC: /disk is full in \/.*--tmp-dir/, EIO: /EIO/ }[fault.action as string] ?? /scratch file/,
  );
  return 'clear error';
}

test.for(Array.from({ length: last - first + 1 }, (_, n) => first + n))(
  'schedule %i',
  async (seed, { onTestFailed }) => {
    const schedule = scheduleOf(seed);
    const { args, parts, overwrite, mishaps, faults } = schedule;
    onTestFailed(() => console.log(JSON.stringify(schedule)));
    const box = wordBox({
      ...(overwrite && OLD_OUTPUT),
      ...Object.fromEntries(mishaps.map((name) => [`mishaps/${name}`, ''])),
    });
    for (const fault of faults) {
      const earlier = leftovers(box);
      const outcome = await runWithFault(box, args, fault);
      const ending = judge(box, outcome, fault, schedule);
      count(
        `${hasFired(box) ? fault.action : 'not reached'}${hasFired(box) && fault.from ? ' in the commit' : ''}: ${ending}`,
      );
      const mayLeave =
        ending === 'killed' || args.includes('--resume') || outcome.stderr.includes('could not be cleared');
      const fresh = leftovers(box).filter((name) => !earlier.includes(name) && !/^\.mr-job|mr-previous/.test(name));
      if (!mayLeave) expect(fresh).toEqual([]);
      await until(() => expect(processesOf(box)).toEqual([]));
      if (stateOfOutput(box, parts) === 'new') break;
    }
    if (stateOfOutput(box, parts) !== 'new') expectSuccess(box, await box.mr(args), parts);
    // A job that was killed, or could not clear up, after it had published its output.
    if (leftovers(box).length > 0) expectSuccess(box, await box.mr([...args, '--overwrite']), parts);
    expect(leftovers(box)).toEqual([]);
    count('failed attempts', mishaps.length + 1 - box.list('mishaps').length);
    count('schedules');
  },
);
