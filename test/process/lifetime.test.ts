// What child processes write arrives, and they end with what started them. A test's cases run at once.
import fs from 'node:fs';
import path from 'node:path';
import { describe, expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { eventually, isRunning, project, workbench } from '../workflow/support.ts';

const LIKE_MACOS = { NODE_OPTIONS: `--require ${JSON.stringify(path.join(import.meta.dirname, 'like-macos.cjs'))}` };
/** Leaves its id in the file `pid`. */
const SLEEPER = "sh -c 'echo $$ >pid.new; mv pid.new pid; exec sleep 60'";
/** Job control gives it a process group of its own, as `timeout` does. */
const IN_OWN_GROUP = `set -m; ${SLEEPER} & wait`;
const SPAWN = `process.getBuiltinModule('node:child_process').spawn('bash', ['-c', ${JSON.stringify(`${SLEEPER}; true`)}]`;

type Box = Pick<ReturnType<typeof sandbox>, 'exists' | 'read'>;

async function sleeperOf(box: Box): Promise<number> {
  await eventually(() => box.exists('pid'));
  return Number(box.read('pid'));
}

const hasEnded = (pid: number) => expect.poll(() => isRunning(pid), { timeout: 20_000 }).toBe(false);

describe('the output', () => {
  const mapWith = (mapper: string, more: string[] = [], env = {}) =>
    sandbox().mr(['run', '--mapper', mapper, ...more], { input: 'a\nb\n', env });

  test('of a command ends when its last holder closes it, and mr says what it waits for', async () => {
    const withoutPs = sandbox({ ps: '#!/bin/sh\nexit 1\n' });
    const env = { PATH: `${withoutPs.dir}:${process.env.PATH}` };
    const [idle, busy, counted, timedOut, failed] = await Promise.all([
      mapWith('tee >(sleep 4; wc -l | tr -d " ") >/dev/null'),
      mapWith('(while ((SECONDS < 4)); do sleep 0.01; done; echo late) &', [], env),
      mapWith('(sleep 1; echo reporter:counter:g,late,7 >&2) >/dev/null &'),
      mapWith('sleep 600 & cat', ['--task-timeout', '1s', '--max-attempts', '1']),
      mapWith('sleep 600 & exit 3', ['--max-attempts', '1']),
    ]);
    expect(idle).toMatchObject({ status: 0, stdout: '2\n' });
    expect(idle.stderr).toContain('waiting for a background process (sleep)');
    expect(busy).toMatchObject({ status: 0, stdout: 'late\n' });
    expect(counted.stderr).toMatch(/g.late +7/);
    expect(timedOut).toMatchObject({ status: 1, stdout: '', stderr: expect.stringContaining('timed out') });
    expect(failed).toMatchObject({ status: 1, stderr: expect.stringContaining('status 3') });
  });

  test('of `sh` is committed only after its background writers', async () => {
    const box = workbench();
    const runs = {
      tee: ({ sh, output }) => sh`seq 3 | tee >(sleep 0.7; sort -rn > ${output}) > /dev/null`,
      silent: ({ sh, output }) => sh`exec >/dev/null 2>&1; seq 3 > >(sleep 0.7; sort -rn > ${output})`,
      job: ({ sh, output }) => sh`(sleep 0.7; seq 3 | sort -rn) > ${output} &`,
    };
    await Promise.all(Object.entries(runs).map(([name, run]) => box.run(box.step(name, { run })())));
    expect(Object.keys(runs).map(box.read)).toEqual(Array(3).fill('3\n2\n1\n'));
  });

  test('is seen to end where no event tells of that', async () => {
    const box = sandbox();
    const mapper = 'cat; (sleep 0.2; echo late) &';
    const args = ['run', '-q', '--mapper', mapper, '--task-timeout', '10s', '--max-attempts', '1'];
    const outcome = await box.mr(args, { input: 'a\n', env: LIKE_MACOS });
    expect(outcome).toMatchObject({ status: 0, stdout: 'a\nlate\n', stderr: '' });
  });
});

describe('a child in its own process group', () => {
  test('ends with its job, however that is ended', async () => {
    const ways = [['SIGTERM'], ['SIGKILL'], ['SIGTERM', LIKE_MACOS]] as const;
    await Promise.all(
      ways.map(async ([signal, env]) => {
        const box = sandbox();
        const { child } = box.start('mr', ['run', '--mapper', IN_OWN_GROUP], { input: 'a\n', env });
        const pid = await sleeperOf(box);
        child.kill(signal);
        await hasEnded(pid);
      }),
    );
  });

  test('ends after kill -9 of mr even if it has a session of its own', async () => {
    const box = sandbox();
    const mapper = `python3 -c 'import subprocess, sys; subprocess.run(sys.argv[1:], start_new_session=True)' ${SLEEPER}`;
    const { child } = box.start('mr', ['run', '--mapper', mapper], { input: 'a\n' });
    const pid = await sleeperOf(box);
    child.kill('SIGKILL');
    await hasEnded(pid);
  });

  test('ends with its command, if it has let go of the output', async () => {
    const box = sandbox();
    const mapper = `set -m; ${SLEEPER} >/dev/null 2>&1 & until [ -e pid ]; do sleep 0.02; done`;
    expect((await box.mr(['run', '--mapper', mapper], { input: 'a\n' })).status).toBe(0);
    await hasEnded(await sleeperOf(box));
  });
});

test('an interrupted job spares what it inherited, such as the reader of its messages', async () => {
  const box = sandbox();
  const line = 'exec mr run -q --mapper "$0" 2> >(sleep 0.5; cat >said.new; mv said.new said)';
  const { child, done } = box.start('bash', ['-c', line, SLEEPER], { input: 'a\n' });
  await sleeperOf(box);
  child.kill('SIGTERM');
  await done;
  expect(box.read('said')).toBe('mr: interrupted\n');
});

test("what a task starts ends with the task's timeout and with its run, and so does what a job's function starts", async () => {
  const wait = "await until('never')";
  const bodies = [
    `await sh\`${IN_OWN_GROUP}\``,
    `${SPAWN}); ${wait}`,
    `${SPAWN}, { detached: true, stdio: 'ignore' }).unref(); ${wait}`,
  ];
  const taskOf = (body: string, more = '') =>
    project(`export default task({ name: 'T', output: () => file('out'), ${more} async run({ sh }) { ${body} } });`);
  const timedOut = bodies.slice(0, 2).map(async (body) => {
    const box = taskOf(body, "timeout: '3s',");
    expect((await box.run()).stderr).toContain('timed out');
    await hasEnded(await sleeperOf(box));
  });
  const killed = bodies.map(async (body) => {
    const box = taskOf(body);
    const { done } = box.launch();
    const pid = await sleeperOf(box);
    await Promise.all([box.cli('kill last'), done, hasEnded(pid)]);
    expect(fs.readdirSync(box.tmp)).toEqual([]);
  });
  const functions = ['SIGTERM', 'kill'].map(async (way) => {
    const source = `import { job } from 'mr-engine'; export default job.map(() => new Promise(() => ${SPAWN})));`;
    const box = sandbox({ 'job.ts': source });
    const { child } = box.start('mr', ['run', 'job.ts', '--report', 'r.html'], { input: 'a\n' });
    const pid = await sleeperOf(box);
    if (way === 'kill') await box.mr(['kill', 'last']);
    else child.kill('SIGTERM');
    await hasEnded(pid);
  });
  await Promise.all([...timedOut, ...killed, ...functions]);
});
