import fs from 'node:fs';
import path from 'node:path';
import Libsql from 'libsql';
import { describe, expect, test } from 'vitest';
import { eventually, isRunning, project, workbench } from './support.ts';

const PIPELINE = `
const In = external({ name: 'In', output: () => file('in.txt', { description: 'Raw text' }) });
export const Count = task({
  name: 'Count',
  description: 'Counts things',
  params: { size: param.int({ default: 2 }) },
  requires: () => In(),
  output: () => file('out/counts', { description: 'The counts', columns: { n: 'How many' } }),
  retries: 1,
  retryDelay: 0,
  async run({ attempt, log, count, output }) {
    console.log('on stdout', attempt);
    log('with\\0nul');
    count('things', 5);
    if (attempt === 1) throw new Error('first try');
    await output.write('');
  },
});
export const Report = task({ name: 'Report', requires: () => Count(), output: () => directory('report'), run: ({ output }) => output.stage(() => {}) });`;

describe('a finished run', () => {
  async function finished() {
    const box = project(PIPELINE, { 'in.txt': '' });
    return { ...box, outcome: await box.run('Report') };
  }

  test('ends with a summary, and has a history and a status', async () => {
    const box = await finished();
    expect(box.outcome.stderr).toMatch(
      /Run \S+ succeeded after .*: 3 tasks\n +1 already complete +In\n +2 ran +Count, Report\n$/,
    );
    const [run] = await box.json('history');
    expect(run).toMatchObject({
      kind: 'task',
      name: 'Report',
      state: 'succeeded',
      launch: { argv: ['task', 'run', 'p.ts', 'Report'], cwd: box.dir },
    });
    expect((await box.cli('history')).stdout).toMatch(new RegExp(`\\n${run.id} +task +succeeded .* Report\\n$`));
    expect(await box.json('history --state failed')).toEqual([]);

    const status = await box.json(`status ${run.id}`);
    expect(status.edges).toHaveLength(2);
    expect(status.nodes[1]).toMatchObject({
      key: 'Count(size=2)',
      params: { size: 2 },
      counters: { task: { things: 5 } },
      attempts: [{ state: 'failed', error: 'first try' }, { state: 'succeeded' }],
      read: [box.at('in.txt')],
      wrote: [box.at('out/counts')],
    });
    expect((await box.cli('status 1')).stdout).toMatch(/succeeded +2 .* Count\(size=2\)/);
    expect((await box.cli('status last Count')).stdout).toMatch(
      /Read +in.txt\nWrote +out\/counts\nCounters +task: things = 5/,
    );
    expect(await box.cli('status 99')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('there is no run "99"'),
    });
  });

  test("has logs, with the user's own stack", async () => {
    const box = await finished();
    expect(box.outcome.stdout).toBe('on stdout 1\non stdout 2\n');
    expect((await box.cli('logs last')).stdout).toMatch(
      /Count\(size=2\) \| Attempt 1 failed: Error: first try\n.* at .*p\.ts:19:/,
    );
    expect(await box.json('logs last Count --attempt 2')).toMatchObject([
      { node: 'Count(size=2)', stream: 'stdout', text: 'on stdout 2' },
      { stream: 'stderr', text: 'with␀nul' },
    ]);
    expect(await box.json('logs last --tail 1')).toMatchObject([{ text: 'with␀nul' }]);
    expect(await box.json('logs last Report')).toEqual([]);
  });

  test('has lineage, with descriptions, which outlives pruning', async () => {
    const box = await finished();
    await box.run('Report');
    expect((await box.cli('prune')).status).toBe(2);
    expect((await box.json('prune --older-than 1d')).pruned).toEqual([]);
    expect((await box.cli('prune --keep 0 --dry-run')).stdout).toBe('Would delete 2 runs.\n');
    expect((await box.cli('prune --keep 0 help')).stdout).not.toContain('Deleted');
    expect((await box.cli('prune --keep 1')).stdout).toBe('Deleted 1 run.\n');
    expect((await box.json('history')).map(({ seq }) => seq)).toEqual([2]);
    const db = new Libsql(path.join(box.home, 'runs.db'));
    expect(db.prepare('SELECT (SELECT count(*) FROM logs) + (SELECT count(*) FROM attempts) AS n').all()).toEqual([
      { n: 0 },
    ]);

    const { stdout } = await box.cli('lineage report/_SUCCESS');
    expect(stdout).toMatch(
      /^report\n[^]*← out\/counts\n +The counts\n +written by Count\(size=2\): Counts things\n.*\n +column n: How many\n +← in.txt\n +Raw text/,
    );
    const { lineage } = await box.json('lineage in.txt --downstream');
    expect(Object.keys(lineage)).toEqual(['in.txt', 'out/counts', 'report'].map(box.at));
    expect((await box.json('lineage out --depth 0')).targets).toEqual([box.at('out/counts')]);
    expect(await box.cli('lineage postgres://me:Sesame@db/x')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('nothing of postgres://me:***@db/x'),
    });
  });
});

const SLOW = `
export const First = task({ name: 'First', output: () => file('first'), run: ({ output }) => (ran('First'), output.write('')) });
export const Slow = task({
  name: 'Slow',
  requires: () => First(),
  output: () => [file('direct'), file('staged')],
  async run({ output, sh }) {
    ran('Slow');
    fs.writeFileSync(output[0].uri, 'half');
    await sh\`echo begun | tee \${output[1]}; echo $$ > pid.tmp; mv pid.tmp pid; until [ -e go ]; do sleep 0.02; done\`;
    fs.appendFileSync(output[0].uri, ' and half');
  },
});`;

describe('other processes', () => {
  async function underWay() {
    const box = project(SLOW);
    const first = box.launch('Slow');
    await eventually(() => box.exists('pid'));
    return { ...box, first, pid: Number(box.read('pid')) };
  }

  test('after kill -9 the run shows as interrupted, and running it again finishes the rest', async () => {
    const box = await underWay();
    expect(await box.json('status last')).toMatchObject({ state: 'running', pid: box.first.child.pid });
    expect((await box.json('prune --keep 0')).pruned).toEqual([]);
    box.first.child.kill('SIGKILL');
    await box.first.done;
    const { state, nodes } = await box.json('status last');
    expect([state, nodes[0].state, nodes[1].state, nodes[1].attempts[0].state]).toEqual([
      'interrupted',
      'succeeded',
      'interrupted',
      'interrupted',
    ]);
    await eventually(() => !isRunning(box.pid));

    // With this, every output exists, though one is half written.
    box.write('staged', '');
    box.write('go', '');
    expect((await box.run('Slow')).status).toBe(0);
    expect([box.ran(), box.read('direct')]).toEqual([['First', 'Slow', 'Slow'], 'half and half']);
    expect(box.list().filter((name) => name.startsWith('.'))).toEqual([]);
  });

  test('Ctrl-C stops commands and leaves no part of an output', async () => {
    const box = await underWay();
    box.first.child.kill('SIGINT');
    expect((await box.first.done).status).toBe(130);
    expect([isRunning(box.pid), (await box.json('status last')).state]).toEqual([false, 'interrupted']);
    expect(box.list()).toEqual(['first', 'p.ts', 'pid', 'ran']);
  });

  test('mr kill ends a run', async () => {
    const box = await underWay();
    await box.cli('kill last');
    expect([(await box.first.done).status, (await box.json('status last')).state]).toEqual([1, 'killed']);
  });

  async function secondWaits(box: Awaited<ReturnType<typeof underWay>>) {
    const second = box.launch('Slow');
    await eventually(async () => (await box.cli('logs 2')).stdout.includes('which holds its lock'));
    return second;
  }

  test('two runs that need one task take a lock, and it runs once', async () => {
    const box = await underWay();
    const second = await secondWaits(box);
    const follower = box.start('mr', ['logs', '1', '--follow']);
    box.write('go', '');
    expect([(await box.first.done).status, (await second.done).status, box.ran()]).toEqual([0, 0, ['First', 'Slow']]);
    expect((await box.json('status 2')).nodes.at(-1)).toMatchObject({
      state: 'skipped',
      reason: expect.stringMatching(/completed by run .*-1/),
    });
    expect((await follower.done).stdout).toContain('Slow | begun');
  });

  test('a cycle of need() that is split between two runs fails both', async () => {
    const box = project(`
      const side = (name, other, next) => task({ name, output: () => file(name), async run({ need }) {
        fs.writeFileSync(name + '.begun', '');
        await until(other + '.begun');
        await need(next());
      } });
      const Between = wrapper({ name: 'Between', requires: () => B() });
      export const A = side('A', 'B', () => Between());
      export const B = side('B', 'A', () => A());`);
    const outcomes = await Promise.all([box.run('A'), box.run('B')]);
    expect(outcomes.map(({ status }) => status)).toEqual([1, 1]);
    expect(outcomes.map(({ stderr }) => stderr).join('')).toMatch(/locks in a cycle: (A → B → A|B → A → B)/);
  });

  test('a waiting run takes over from one that dies', async () => {
    const box = await underWay();
    const second = await secondWaits(box);
    box.first.child.kill('SIGKILL');
    await box.first.done;
    box.write('go', '');
    expect([(await second.done).status, box.read('direct')]).toEqual([0, 'half and half']);
  });

  test('several start on a new store at once, and share the work', async () => {
    const box = project(`
      const One = task({ name: 'One', params: { n: param.int() }, output: (p) => file('o/' + p.n), run: ({ params, output }) => (ran(params.n), output.write('')) });
      export default wrapper({ name: 'All', requires: () => Array.from({ length: 200 }, (_, n) => One({ n })) });`);
    const outcomes = await Promise.all([1, 2, 3, 4].map(() => box.run('--quiet')));
    expect(outcomes.map(({ status, stderr }) => [status, stderr])).toEqual(outcomes.map(() => [0, '']));
    expect([box.ran().length, box.list('o').length, (await box.json('history')).length]).toEqual([200, 200, 4]);
  });
});

test.each([
  [
    'throws from a timer',
    `run: () => new Promise(() => setTimeout(() => { throw new Error('stray'); }))`,
    'Odd failed: stray',
  ],
  [
    'outlives its timeout',
    `timeout: 1, run: () => new Promise((done) => setTimeout(done, 1e7))`,
    'timed out after 1 ms',
  ],
  ['exits', 'run: () => process.exit(0)', 'Odd ended the process'],
  ['can never go on', 'run: () => new Promise(() => {})', 'awaits something that can never happen'],
])('a task that %s fails the run', async (_what, run, message) => {
  const outcome = await project(`export default task({ name: 'Odd', ${run} });`).run();
  expect(outcome).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
});

test('a flood of output is stored in bounded space, with its end', async () => {
  const box = workbench();
  await box.run(box.step('Loud', { work: ({ sh }) => sh`seq 101000; head -c 1000000 /dev/zero | tr '\0' x` })());
  const lines = box.store.logs(box.store.runs.find('last')).read({ tail: true, limit: 201 });
  expect([lines[0].text, lines.at(-2)!.text, lines.at(-1)!.text.length]).toEqual([
    '801 lines are left out here.',
    '101000',
    16_385,
  ]);
});

test('a secret is not stored if it is short, or is for a task that the run has yet to meet', async () => {
  const box = project(`
    const params = { apiToken: param.secret(), url: param.string() };
    const Up = task({ name: 'Up', params, run() {} });
    export default task({ name: 'Top', params: { password: param.string() }, requires: () => Up(), output: () => file('top'), run: ({ output }) => output.write('') });`);
  for (const _time of ['first', 'when Top is complete']) {
    const { status, stderr } = await box.run(
      '--password z~9 --Up.api-token Sesame1',
      '--Up.url=mysql://me:a Sesame2@db/x',
    );
    expect([status, stderr]).toEqual([0, expect.not.stringMatching(/z~9|Sesame/)]);
  }
  const files = fs.readdirSync(box.home).filter((name) => name.startsWith('runs.db'));
  const stored = files.map((name) => fs.readFileSync(`${box.home}/${name}`, 'latin1')).join('');
  expect([stored.includes('"--Up.api-token","***"'), stored.match(/z~9|Sesame/g)]).toEqual([true, null]);
});

test('secrets reach neither the terminal nor the store', async () => {
  const box = project(`export default task({
    name: 'Leaky',
    params: { url: param.string(), token: param.secret(), dbPassword: param.string() },
    async run({ params, sh, log }) {
      console.log(params);
      log(new URL(params.url).password);
      await sh\`echo \${Object.values(params)}\`;
      throw new Error(JSON.stringify(params));
    },
  });`);
  const { status, stdout, stderr } = await box.run(
    '--url postgres://me:Sesame%2F1@db/x --token Sesame2 --db-password Sesame3',
  );
  const stored = fs
    .readdirSync(box.home)
    .filter((name) => name.startsWith('runs.db'))
    .map((name) => fs.readFileSync(path.join(box.home, name), 'latin1'));
  expect([status, stdout]).toEqual([1, expect.stringContaining('postgres://me:***@db/x')]);
  expect(stored.join()).toContain('postgres://me:***@db/x');
  expect([stdout, stderr, ...stored].filter((text) => text.includes('Sesame'))).toEqual([]);
});

test('a store is private, and a newer or damaged one is refused', async () => {
  const box = project('');
  const file = path.join(box.home, 'runs.db');
  await box.cli('history');
  expect(fs.statSync(file).mode & 0o077).toBe(0);
  const db = new Libsql(file);
  db.exec('PRAGMA user_version = 99');
  db.close();
  expect(await box.cli('history')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/has format 99.*Upgrade mr/),
  });
  fs.writeFileSync(file, 'not a database '.repeat(100));
  expect(await box.cli('history')).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/^mr: cannot use the run store/),
  });
});

test('runs page by key, and a family is pruned whole once all of it is over', () => {
  const { runs } = workbench().store;
  const parent = runs.create({ kind: 'bundle', name: 'parent', state: 'failed' });
  const children = [1, 2, 3].map((n) =>
    runs.create({ kind: 'workflow', name: `child${n}`, parentId: parent.id, state: n < 3 ? 'succeeded' : 'pending' }),
  );
  const page = runs.list({ parentId: parent.id, limit: 2 });
  expect([...page, ...runs.list({ parentId: parent.id, before: page[1].seq })]).toEqual(children.toReversed());
  expect(runs.prune({})).toEqual([]);
  runs.update(children[2].id, { state: 'killed' });
  expect(runs.prune({})).toHaveLength(4);
});
