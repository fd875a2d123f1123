import fs from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import fc from 'fast-check';
import { BuildError, build, dryRun, external, file, param, task, wrapper } from 'mr-engine/workflow';
import { describe, expect, test } from 'vitest';
import { eventually, gate, workbench } from './support.ts';

const fail = () => Promise.reject(new Error('boom'));

describe('the graph', () => {
  test('input has the shape of requires, and equal tasks are one', async () => {
    const box = workbench();
    const Part = task({
      name: 'Part',
      params: { n: param.int(), note: param.string({ significant: false, default: '' }) },
      output: ({ n }) => ({ data: box.file(`part${n}`) }),
      run: ({ params, output }) => (box.ran.push(`${params.n}`), output.data.write(`${params.n}`)),
    });
    const Pair = wrapper({ name: 'Pair', requires: () => [Part({ n: 1, note: 'again' }), Part({ n: 3 })] });
    const All = task({
      name: 'All',
      requires: async () => ({ one: Part({ n: 1 }), nested: [{ two: Part({ n: 2 }) }, null, false], pair: Pair() }),
      output: () => box.file('all'),
      async run({ input: { one, nested, pair }, output }) {
        const parts = [one, nested[0].two, ...pair];
        await output.write(
          (await Promise.all(parts.map(({ data }) => data.text()))).join() + nested.slice(1).map(String).join(),
        );
      },
    });
    const { output } = await box.run(All());
    expect(await output.text()).toBe('1,2,1,3null,false');
    expect(box.ran.toSorted()).toEqual(['1', '2', '3']);
  });

  test('discovery stops at a complete task, and one without output runs every time', async () => {
    const box = workbench();
    const A = box.step('A');
    const B = box.step('B', { requires: () => A() });
    const Notify = task({ name: 'Notify', requires: () => B(), run: () => box.ran.push('Notify') });
    await box.run(Notify());
    fs.rmSync(box.at('A'));
    expect((await box.run(Notify())).states).toEqual({ B: 'skipped', Notify: 'succeeded' });
    expect(box.ran).toEqual(['A', 'B', 'Notify', 'Notify']);
  });

  test('complete() replaces the test for outputs', async () => {
    const box = workbench();
    let done = false;
    const Flag = task({ name: 'Flag', complete: async () => done, run: () => (done = box.ran.push('x') > 1) });
    expect((await box.run(Flag())).errors).toEqual(['it ended, but complete() is still false']);
    expect((await box.run(Flag())).states).toEqual({ Flag: 'succeeded' });
    expect((await box.run(Flag())).states).toEqual({ Flag: 'skipped' });
  });

  test('a cycle is printed and nothing runs', async () => {
    const box = workbench();
    const Leaf = box.step('Leaf');
    const A = box.step('A', { requires: () => [Leaf(), B()] });
    const B = box.step('B', { requires: () => C() });
    const C = box.step('C', { requires: () => B() });
    await expect(box.run(A())).rejects.toThrow('in a cycle: B → C → B');
    expect(box.ran).toEqual([]);
    expect(box.store.runs.find('last')).toMatchObject({ state: 'failed', error: expect.stringContaining('cycle') });
  });

  test.each([
    ['out', 'out', /A and B both claim the output .*out\./],
    ['out', 'x/../out', /both claim/],
    ['out', 'out/inner', /A and B both write in .*out\./],
    ['out/inner', 'out', /A and B both write in .*out\./],
  ])('two tasks may not claim %s and %s', async (first, second, message) => {
    const box = workbench();
    const tasks = [
      box.step('A', { output: () => box.file(first) })(),
      box.step('B', { output: () => box.file(second) })(),
    ];
    await expect(box.run(tasks)).rejects.toThrow(message);
    expect(box.ran).toEqual([]);
  });

  test('two definitions may not share a name', async () => {
    const box = workbench();
    await expect(box.run([box.step('A')(), box.step('A')()])).rejects.toThrow('both named A');
  });

  test('an error in requires() or output() fails that task alone', async () => {
    const box = workbench();
    const Good = box.step('Good');
    const result = await box.run([
      box.step('Uncalled', { requires: () => Good })(),
      box.step('Path', { output: () => 'out.txt' })(),
      box.step('Throws', { requires: fail })(),
      Good(),
    ]);
    expect(box.ran).toEqual(['Good']);
    expect(result.errors).toEqual([
      expect.stringMatching(/^requires\(\): .*Good.* is not a task\. Call a task/),
      expect.stringMatching(/^output\(\): .*'out.txt' is not a target such as file/),
      expect.stringMatching(/^requires\(\): Error: boom/),
    ]);
  });

  test('a requires() that never stops is refused', async () => {
    const box = workbench();
    const Down = wrapper({ name: 'Down', params: { n: param.int() }, requires: ({ n }) => Down({ n: n - 1 }) });
    await expect(box.run(Down({ n: 0 }))).rejects.toThrow(/100000 deep.*Down\(n=-100000\)/);
  });

  test('a chain deeper than the call stack fails or finishes', async () => {
    const box = workbench();
    const Input = external({ name: 'Input', output: () => box.file('in') });
    const Link = wrapper({
      name: 'Link',
      params: { n: param.int() },
      requires: ({ n }) => (n ? Link({ n: n - 1 }) : Input()),
    });
    const Top = box.step('Top', { requires: () => Link({ n: 15_000 }), work: ({ input }) => input.text() });
    expect((await box.run(Top())).tasks.at(-1)).toMatchObject({
      state: 'blocked',
      reason: 'needs Input, which is missing',
    });
    box.write('in', '');
    expect((await box.run(Top())).state).toBe('succeeded');
  });
});

describe('failure', () => {
  test('blocks only dependants, and build rejects', async () => {
    const box = workbench();
    const Bad = box.step('Bad', { work: fail });
    const Absent = external({ name: 'Absent', output: () => box.file('absent') });
    const tasks = [
      box.step('After', { requires: () => Bad() })(),
      box.step('Reader', { requires: () => Absent() })(),
      box.step('Free')(),
    ];
    const error = await build(tasks, { store: box.store, quiet: true }).catch((thrown) => thrown);
    expect(error).toBeInstanceOf(BuildError);
    expect(error.message).toMatch(/Bad failed: boom\n {2}Absent is missing: .*absent does not exist/);
    expect(error.result.tasks.map(({ state }) => state)).toEqual([
      'failed',
      'blocked',
      'missing',
      'blocked',
      'succeeded',
    ]);
  });

  test('a task that leaves no output, or only an old one, has failed', async () => {
    const box = workbench();
    const Lazy = box.step('Lazy', { run() {} });
    const result = await box.run(box.step('After', { requires: () => Lazy() })());
    expect(result.states).toEqual({ Lazy: 'failed', After: 'blocked' });
    expect(result.errors[0]).toMatch(/ended without writing its output .*Lazy/);
    box.write('Lazy', 'old');
    expect((await box.run(Lazy(), { force: true })).errors[0]).toMatch(/without replacing its old output/);
  });

  test('what a failed attempt wrote is not taken as complete', async () => {
    const box = workbench();
    let broken = true;
    const Direct = box.step('Direct', {
      run({ output }) {
        fs.writeFileSync(output.uri, broken ? 'hal' : 'whole');
        if (broken) throw new Error('boom');
      },
    });
    await box.run(Direct());
    expect(box.exists('Direct')).toBe(false);
    // An output that was there before is not deleted, but is no longer trusted.
    box.write('Direct', 'placed by hand');
    expect((await box.run(Direct())).states).toEqual({ Direct: 'skipped' });
    await box.run(Direct(), { force: true });
    expect((await dryRun(Direct(), { store: box.store }))[0].reason).toMatch(/left unfinished by run/);
    broken = false;
    await box.run(Direct());
    expect(box.read('Direct')).toBe('whole');
  });

  test('a forced run that fails before writing leaves the old output complete', async () => {
    const box = workbench({ A: 'old' });
    const A = box.step('A', { work: fail });
    expect((await box.run(A(), { force: true })).state).toBe('failed');
    expect((await box.run(A())).states).toEqual({ A: 'skipped' });
  });

  test('an input that has gone by the time it is needed is named', async () => {
    const box = workbench({ in: '' });
    const Input = external({ name: 'Input', output: () => box.file('in') });
    const Vandal = box.step('Vandal', { work: () => fs.rmSync(box.at('in')) });
    const { errors } = await box.run(box.step('Reader', { requires: () => [Input(), Vandal()] })());
    expect(errors).toEqual([expect.stringMatching(/its input .*in, from Input, has disappeared/)]);
  });

  test('a task may not overwrite its own input', async () => {
    const box = workbench({ A: 'precious' });
    const Input = external({ name: 'Input', output: () => box.file('A') });
    expect((await box.run(box.step('A', { requires: () => Input() })(), { force: true })).errors[0]).toMatch(
      /also its input/,
    );
    expect(box.read('A')).toBe('precious');
  });

  test('retries back off, and free the worker meanwhile', async () => {
    const box = workbench();
    const Flaky = box.step('Flaky', {
      retries: 5,
      retryDelay: '20ms',
      backoff: 3,
      work: ({ attempt }) => attempt < 4 && fail(),
    });
    const { state } = await box.run([Flaky(), box.step('Other')()], { workers: 1 });
    expect([state, box.ran]).toEqual(['succeeded', ['Flaky', 'Other', 'Flaky', 'Flaky', 'Flaky']]);
    const run = box.store.runs.find('last');
    const attempts = box.store.nodes(run).attempts(box.store.nodes(run).get('Flaky')!.id);
    expect(attempts.map((attempt) => attempt.state)).toEqual(['failed', 'failed', 'failed', 'succeeded']);
    expect(attempts[3].startedAt - attempts[2].endedAt!).toBeGreaterThanOrEqual(170);
    const notes = box.store
      .logs(run)
      .read()
      .filter(({ text }) => text.startsWith('Retry'));
    expect(notes.map(({ text }) => text)).toEqual([
      'Retry 1 of 5 in 20 ms.',
      'Retry 2 of 5 in 60 ms.',
      'Retry 3 of 5 in 180 ms.',
    ]);
  });

  test('retries run out', async () => {
    const box = workbench();
    expect((await box.run(box.step('Bad', { retries: 2, retryDelay: 0, work: fail })())).errors).toEqual(['boom']);
    expect(box.ran).toHaveLength(3);
  });

  test('work that ignores its timeout is left behind, and cannot write', async () => {
    const box = workbench();
    const [stuck, tried] = [gate(), gate()];
    const Slow = box.step('Slow', {
      timeout: '50ms',
      run: ({ output }) => stuck.then(() => output.write('late')).finally(tried.open),
    });
    expect((await box.run(Slow())).errors).toEqual(['timed out after 50 ms']);
    stuck.open();
    await tried;
    expect(box.list()).toEqual([]);
  });
});

describe('parallelism', () => {
  test('independent tasks run at the same time', async () => {
    const box = workbench();
    const work = () => eventually(() => box.ran.length === 3);
    expect((await box.run(['A', 'B', 'C'].map((name) => box.step(name, { work })()))).state).toBe('succeeded');
  });

  test('priority goes first, and passes to dependencies', async () => {
    const box = workbench();
    const Feeder = box.step('Feeder');
    const tasks = [
      box.step('Low', { priority: -1 }),
      box.step('Plain'),
      box.step('Urgent', { priority: () => 9, requires: () => Feeder() }),
    ];
    await box.run(
      tasks.map((type) => type()),
      { workers: 1 },
    );
    expect(box.ran).toEqual(['Feeder', 'Urgent', 'Plain', 'Low']);
  });

  test('a resource is shared up to its total, and a need beyond it is an error', async () => {
    const box = workbench();
    const work = () => eventually(() => box.ran.length === 2);
    const tasks = [
      box.step('A', { resources: { db: 1 }, work })(),
      box.step('B', { resources: { db: 1 }, work })(),
      box.step('C', { resources: { db: 3 } })(),
    ];
    const { errors } = await box.run(tasks, { config: { resources: { db: 2 } } });
    expect(errors).toEqual(['it needs 3 of "db", but the total is 2. Raise it with --resource db=3.']);
  });

  test('random graphs do as a naive model says', async () => {
    const node = fc.record({
      edges: fc.array(fc.nat(), { maxLength: 3 }),
      dynamic: fc.boolean(),
      fate: fc.constantFrom('ok', 'ok', 'ok', 'ok', 'done', 'fails'),
      resources: fc.record({ x: fc.nat(2), y: fc.nat(1) }),
      priority: fc.nat(3),
      turns: fc.nat(4),
    });
    const property = fc.asyncProperty(
      fc.array(node, { minLength: 1, maxLength: 25 }),
      fc.integer({ min: 1, max: 5 }),
      async (nodes, workers) => {
        const box = workbench();
        const before = (n: number) => (n === 0 ? [] : nodes[n].edges.map((edge) => edge % n));
        const model = (n: number): string => {
          if (nodes[n].fate === 'done') return 'skipped';
          if (before(n).some((other) => ['failed', 'blocked'].includes(model(other)))) return 'blocked';
          return nodes[n].fate === 'fails' ? 'failed' : 'succeeded';
        };
        const held = { x: 0, y: 0, workers: 0 };
        const hold = ({ x, y }, sign: number) =>
          Object.assign(held, { x: held.x + sign * x, y: held.y + sign * y, workers: held.workers + sign });
        const Node = task({
          name: 'N',
          params: { n: param.int() },
          requires: ({ n }) => !nodes[n].dynamic && before(n).map((other) => Node({ n: other })),
          output: ({ n }) => file(box.at(`${n}`)),
          resources: ({ n }) => nodes[n].resources,
          priority: ({ n }) => nodes[n].priority,
          async run({ params: { n }, output, need }) {
            box.ran.push(`${n}`);
            if (nodes[n].dynamic) await Promise.all(before(n).map((other) => need(Node({ n: other }))));
            hold(nodes[n].resources, 1);
            expect(held.x <= 2 && held.y <= 1 && held.workers <= workers).toBe(true);
            expect(before(n).filter((other) => !box.exists(`${other}`))).toEqual([]);
            for (let turn = 0; turn < nodes[n].turns; turn++) await nextTurn();
            hold(nodes[n].resources, -1);
            await (nodes[n].fate === 'fails' ? fail() : output.write(''));
          },
        });
        for (const [n, { fate }] of nodes.entries()) if (fate === 'done') box.write(`${n}`, '');
        const { states, errors } = await box.run(nodes.map((_, n) => Node({ n })).reverse(), {
          workers,
          resources: { x: 2 },
        });
        expect(errors.filter((error) => error !== 'boom')).toEqual([]);
        expect(states).toEqual(Object.fromEntries(nodes.map((_, n) => [`N(n=${n})`, model(n)])));
        expect(new Set(box.ran).size).toBe(box.ran.length);
      },
    );
    await fc.assert(property, { seed: 6, numRuns: 60 });
  });
});

describe('dynamic dependencies', () => {
  test('resume without repeating, and lend their worker, resources and time', async () => {
    const box = workbench();
    const Inner = box.step('Inner', {
      resources: { db: 1 },
      work: () => new Promise((done) => setTimeout(done, 2200)),
    });
    const Outer = box.step('Outer', {
      resources: { db: 1 },
      timeout: '2s',
      work: async ({ need }) => box.ran.push(`got ${await (await need({ inner: Inner() })).inner.text()}`),
    });
    expect((await box.run(Outer(), { workers: 1 })).state).toBe('succeeded');
    expect(box.ran).toEqual(['Outer', 'Inner', 'got Inner']);
    expect(box.store.lineage.inputsOf(box.at('Outer'))).toEqual([box.at('Inner')]);
  });

  test('one that fails blocks the task, which is not retried', async () => {
    const box = workbench();
    const Bad = box.step('Bad', { work: fail });
    const { states } = await box.run(box.step('Outer', { retries: 3, work: ({ need }) => need(Bad()) })());
    expect([states, box.ran]).toEqual([{ Outer: 'blocked', Bad: 'failed' }, ['Outer', 'Bad']]);
  });

  test('a cycle through one is printed', async () => {
    const box = workbench();
    const A = box.step('A', { work: ({ need }) => need(B()) });
    const B = box.step('B', { requires: () => A() });
    expect((await box.run(A())).errors).toEqual(['these tasks require each other in a cycle: A → B → A']);
  });

  test('a refused one leaves the graph usable', async () => {
    const box = workbench();
    const Shared = box.step('Shared');
    const Rival = box.step('Rival', { output: () => box.file('First') });
    const First = box.step('First', { priority: 1, work: ({ need }) => need([Shared(), Rival()]) });
    const { states } = await box.run([First(), box.step('Second', { work: ({ need }) => need(Shared()) })()], {
      workers: 1,
    });
    expect(states).toEqual({ First: 'failed', Second: 'succeeded', Shared: 'succeeded' });
  });
});
