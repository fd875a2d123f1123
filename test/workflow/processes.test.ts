import { command, job, sum, text } from 'mr-engine';
import { directory, external, task } from 'mr-engine/workflow';
import { describe, expect, test } from 'vitest';
import { eventually, isRunning, project, workbench } from './support.ts';

describe('a command', () => {
  async function shell(run, spec = {}) {
    const box = workbench();
    const { errors } = await box.run(box.step('out', { run, ...spec })());
    return { ...box, error: errors[0], text: box.exists('out') ? box.read('out') : undefined };
  }

  test('gets values as words, in any quotes, and never as syntax', async () => {
    const odd = `a  b'"$(touch x);*\\`;
    const { text } = await shell(
      ({ sh, output }) =>
        sh`printf '[%s]' ${odd} "<${odd}>" '<${odd}>' "$(echo ${odd})" ${['1 2', 3]} ${[]} ${''} \${HOME:+h} > ${output}`,
    );
    expect(text).toBe(`[${odd}][<${odd}>][<${odd}>][${odd}][1 2][3][][h]`);
  });

  test.each([
    [
      'a failing command',
      ({ sh, output }) => sh`echo part > ${output}; echo why >/dev/stderr; (exit 3); echo more`,
      'exited with status 3: why',
    ],
    ['a failing stage', ({ sh, output }) => sh`false | cat > ${output}`, 'exited with status 1'],
    ['a missing program', ({ sh, output }) => sh`no-such-program > ${output}`, 'no-such-program: command not found'],
    ['being killed', ({ sh, output }) => sh`echo part > ${output}; kill -9 $$`, 'perhaps for lack of memory'],
    [
      'an undefined value',
      ({ sh, params }) => sh`rm -r ${params.nothing}/no-such-directory`,
      'value 1 of the script is undefined',
    ],
  ])('fails on %s, and leaves nothing', async (_what, run, message) => {
    const box = await shell(run);
    expect([box.error, box.list()]).toEqual([expect.stringContaining(message), []]);
  });

  test('may stop reading early', async () => {
    expect((await shell(({ sh, output }) => sh`yes | head -1 > ${output}`)).text).toBe('y\n');
  });

  test('is ended, with its children, by a timeout', async () => {
    const box = await shell(({ sh }) => sh`trap '' TERM; sleep 600 & echo $!; wait`, { timeout: '2s' });
    const [{ text }] = box.store.logs(box.store.runs.find('last')).read();
    expect([box.error, Number(text) > 0]).toEqual(['timed out after 2 s', true]);
    await eventually(() => !isRunning(Number(text)));
  });
});

describe('a job', () => {
  const COUNT = `import { job, sum } from 'mr-engine';
    export default job.map((line, emit, { count, params }) => { count('lines'); for (const word of line.split(params.by ?? ' ')) emit(word, 1); }).reduce(sum);`;
  const INPUT = `const In = external({ name: 'In', output: () => file('in.txt') });
    const jobTask = (name, module, options) => task({ name, requires: () => In(), output: () => directory(name), run: ({ runJob }) => runJob(module, options) });`;

  test('is a task in one line, with its counters stored, and can be forced', async () => {
    const box = project(
      `${INPUT} export default jobTask('out', new URL('count.ts', import.meta.url), { params: { by: ',' } });`,
      { 'count.ts': COUNT, 'in.txt': 'b,a\nb\n' },
    );
    expect((await box.run()).status).toBe(0);
    expect([box.list('out'), box.read('out/part-00000')]).toEqual([['_SUCCESS', 'part-00000'], 'a\t1\nb\t2\n']);
    expect((await box.json('status last')).counters).toMatchObject({
      job: { lines: 2 },
      'Map-Reduce Framework': { 'Map output records': 3 },
    });
    box.write('in.txt', 'c\n');
    expect([(await box.run('--force')).status, box.read('out/part-00000')]).toEqual([0, 'c\t1\n']);
  });

  test('may be written inline, and may write a file', async () => {
    const box = workbench({ in: 'a\na\n' });
    const In = external({ name: 'In', output: () => box.file('in') });
    const lines = job.map<string, number>((line, emit) => emit(line, 1)).reduce(sum);
    const { errors } = await box.run([
      box.step('out', { requires: () => In(), run: ({ runJob }) => runJob(lines) })(),
      box.step('array', { run: ({ runJob }) => runJob(job.from(['a']).map((line, emit) => emit(line, 1))) })(),
    ]);
    expect([box.read('out'), box.list(), errors]).toEqual([
      'a\t2\n',
      ['in', 'out'],
      [expect.stringContaining('cannot read an iterable')],
    ]);
  });

  test('may name its own sources, and may be made of commands', async () => {
    const box = workbench({ in: 'a\n', other: 'b\nc\n' });
    const In = external({ name: 'In', output: () => box.file('in') });
    const shout = job.from(text(box.at('other'))).map(command('tr a-z A-Z'));
    await box.run(box.step('out', { requires: () => In(), run: ({ runJob }) => runJob(shout) })());
    expect(box.read('out')).toBe('B\nC\n');
  });

  test('that throws or runs out of memory fails alone', async () => {
    const files = {
      'count.ts': COUNT,
      'throws.ts': `import { job } from 'mr-engine'; export default job.map(() => { throw new Error('bad record'); });`,
      'hog.ts': `import { job } from 'mr-engine'; export default job.map(() => { const all = new Map(); for (let n = 0; ; n++) all.set('k' + n, [n]); });`,
      'in.txt': 'a\n',
    };
    const box = project(
      `${INPUT} const all = [jobTask('hog', 'hog.ts', { workers: 0 }), jobTask('throws', 'throws.ts'), jobTask('out', 'count.ts')];
      export default wrapper({ name: 'All', requires: () => all.map((type) => type()) });`,
      files,
    );
    const { status, stderr } = await box.mr(['task', 'run', 'p.ts'], {
      env: { NODE_OPTIONS: '--max-old-space-size=64' },
    });
    expect([status, box.read('out/part-00000'), box.exists('hog')]).toEqual([1, 'a\t1\n', false]);
    expect(stderr).toMatch(/hog failed: the job's process was aborted, most likely for lack of memory/);
    expect(stderr).toMatch(/throws failed: [^]*bad record/);
  });

  test('shares one budget of cores and memory with the others', async () => {
    const box = workbench({ 'count.ts': COUNT, in: 'a\n' });
    const wishes = [{}, {}, { workers: 8, memory: '1G' }, { memory: '48M' }];
    const tasks = wishes.map((wish, n) =>
      task({
        name: `J${n}`,
        output: () => directory(box.at(`out${n}`)),
        run: ({ runJob }) => runJob(box.at('count.ts'), { input: box.at('in'), ...wish }),
      })(),
    );
    expect((await box.run(tasks, { cores: 2, memory: '64M' })).state).toBe('succeeded');

    const run = box.store.runs.find('last');
    const spans = box.store
      .nodes(run)
      .list()
      .map(({ id }) => {
        const [{ text, at }] = box.store.logs(run).read({ nodeId: id });
        const [cores, memory] = text.match(/\d+/g)!.map(Number);
        const report = box.store.documents(run).get<{ attempts: { endedMs: number }[] }>('report', id)!;
        return { cores, memory, from: at, to: report.attempts.at(-1)!.endedMs };
      });
    expect(spans.slice(0, 3).map(({ cores, memory }) => [cores, memory])).toEqual([
      [1, 32],
      [1, 32],
      [2, 64],
    ]);
    for (const { from } of spans) {
      const together = spans.filter((span) => span.from <= from && from < span.to);
      expect(together.reduce((total, { cores }) => total + cores, 0)).toBeLessThanOrEqual(2);
      expect(together.reduce((total, { memory }) => total + memory, 0)).toBeLessThanOrEqual(64);
    }
  });

  test("takes the run's default options, under its own", async () => {
    const box = workbench({ 'count.ts': COUNT, in: 'a\n' });
    const parts = (name: string, options = {}) =>
      task({
        name,
        output: () => directory(box.at(name)),
        run: ({ runJob }) => runJob(box.at('count.ts'), { input: box.at('in'), ...options }),
      })();
    await box.run([parts('two'), parts('three', { reducers: 3 })], { jobDefaults: { reducers: 2 } });
    expect([box.list('two').length, box.list('three').length]).toEqual([3, 4]);
  });
});
