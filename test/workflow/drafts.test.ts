import { AsyncResource } from 'node:async_hooks';
import fs from 'node:fs';
import path from 'node:path';
import { job, sum } from 'mr-engine';
import { database, directory, file, task } from 'mr-engine/workflow';
import { describe, expect, test } from 'vitest';
import { eventually, gate, workbench } from './support.ts';

const count = job.map<string, number>((line, emit) => emit(line, 1)).reduce(sum);
const lengths = job.map<string, number>((line, emit) => emit(line.length, 1)).reduce(sum);
const outsideTasks = AsyncResource.bind((work: () => unknown) => work());
const ignore = () => {};

/** Runs one task whose output is `out`. */
async function attempt(target, run, { files = {}, force = false, ...spec } = {}) {
  const box = workbench(files);
  const output = () => target(box.at('out'));
  const Out = task({ name: 'Out', output, retryDelay: 0, ...spec, run: (context) => run(context, box) });
  return { ...box, ...(await box.run(Out(), { force })), Out };
}

describe('a file', () => {
  test.each([[{}], [{ out: 'old\n' }]])('is built by every kind of write, starting empty over %o', async (files) => {
    const box = await attempt(
      file,
      async ({ sh, output }, { at, exists, read }) => {
        const { path: hidden } = output;
        await sh`true >> ${output}`;
        fs.appendFileSync(hidden, 'path\n');
        await sh`echo sh >> ${output}`;
        await output.stage((staged) => fs.appendFileSync(staged, 'stage\n'));
        await file(at('out')).writeLines(output.lines());
        await outsideTasks(() => sh`echo afresh >> ${file(at('out'))}`);
        expect([output.path, `${output}`, output.uri]).toEqual([hidden, hidden, at('out')]);
        expect([output.exists(), await output.text()]).toEqual([true, 'path\nsh\nstage\nafresh\n']);
        expect(exists('out') ? { out: read('out') } : {}).toEqual(files);
      },
      { files, force: true },
    );
    expect([box.errors, box.list(), box.read('out')]).toEqual([[], ['out'], 'path\nsh\nstage\nafresh\n']);
    expect([box.output.path, box.store.lineage.target(box.at('out'))?.writer?.name]).toEqual([box.at('out'), 'Out']);
  });

  test('can be made from the old one', async () => {
    const run = ({ output }) =>
      output.stage(async (hidden) => {
        fs.writeFileSync(hidden, 'new, ');
        fs.appendFileSync(hidden, await output.text());
      });
    expect((await attempt(file, run, { files: { out: 'old' }, force: true })).read('out')).toBe('new, old');
  });

  test('starts empty in each attempt, and a failed one leaves the old file complete', async () => {
    const run = async ({ sh, output, attempt: number }) => {
      await sh`echo ${number} >> ${output}`;
      if (number === 1) throw new Error('boom');
    };
    expect((await attempt(file, run, { retries: 1 })).read('out')).toBe('2\n');
    const box = await attempt(file, run, { files: { out: 'old' }, force: true });
    expect([box.errors, box.list(), box.read('out')]).toEqual([['boom'], ['out'], 'old']);
    expect((await box.run(box.Out())).states).toEqual({ Out: 'skipped' });
  });

  test('is not committed by an attempt that returns after its timeout', async () => {
    const run = async ({ output, signal }) => {
      await output.write('early');
      await eventually(() => signal.aborted);
      fs.writeFileSync(output.path, 'late');
    };
    const box = await attempt(file, run, { files: { out: 'old' }, force: true, timeout: '50ms' });
    expect([box.errors, box.list(), box.read('out')]).toEqual([['timed out after 50 ms'], ['out'], 'old']);
  });

  test('waits for a command that the task did not await', async () => {
    const box = await attempt(file, ({ sh, output }) => {
      sh`echo a > ${output}; sleep 0.1; echo b >> ${output}`.catch(ignore);
    });
    expect(box.read('out')).toBe('a\nb\n');
  });

  test('keeps nothing of a failed write that the task catches', async () => {
    const box = await attempt(file, async ({ sh, output }) => {
      await sh`echo part > ${output}; false`.catch(ignore);
      await sh`echo whole >> ${output}`;
      await sh`grep -q absent ${output}`.catch(ignore);
      await output.writeLines(['a', 1]).catch(ignore);
    });
    expect([box.errors, box.list(), box.read('out')]).toEqual([[], ['out'], 'whole\n']);
  });

  test('is not committed if a failed command has changed it, unless it is written anew', async () => {
    const spoil = async ({ sh, output }) => {
      await output.write('good');
      await sh`echo part > ${output}; exit 3`.catch(ignore);
    };
    const box = await attempt(file, spoil);
    expect([box.errors, box.list()]).toEqual([[expect.stringMatching(/out may be half-written.*status 3/)], []]);
    const mended = await attempt(file, (context) => spoil(context).then(() => context.output.write('anew')));
    expect(mended.read('out')).toBe('anew');
  });

  test('may be written under its own name, but not as well', async () => {
    const direct = ({ sh, output }) => sh`echo direct >> ${output.uri}`;
    expect((await attempt(file, direct)).read('out')).toBe('direct\n');
    const box = await attempt(file, (context) => context.output.write('').then(() => direct(context)));
    expect([box.errors, box.list()]).toEqual([[expect.stringContaining('written under its own name')], []]);
  });

  test('takes an extract, then a job that reads it, then a command', async () => {
    const box = await attempt(file, async ({ sh, runJob, output }, { at }) => {
      fs.writeFileSync(at('shop.db'), '');
      await database(`sqlite:${at('shop.db')}`).extract({ query: "SELECT 'a' AS a", to: output });
      expect((await runJob(count, { input: output })).parts).toEqual([output.path]);
      await sh`echo end >> ${output}`;
    });
    expect([box.errors, box.list(), box.read('out')]).toEqual([[], ['out', 'shop.db'], 'a\t2\nend\n']);
  });
});

describe('what is added through .path keeps the old content', () => {
  const files = { out: 'old\n' };

  test.each([
    ({ output }) => fs.appendFileSync(output.path, 'young\n'),
    ({ output }) => output.write(`${fs.readFileSync(output.path, 'utf8')}young\n`),
    ({ output }) => output.stage((to) => fs.writeFileSync(to, `${fs.readFileSync(output.path, 'utf8')}young\n`)),
    ({ output, sh }) => sh`echo young >> ${output.path}`,
    ({ output, sh }) => sh`echo young | sort ${output.path} - > ${output}`,
  ])('of a file: %s', async (run) => {
    const box = await attempt(file, run, { files, force: true });
    expect([box.errors, box.list(), box.read('out')]).toEqual([[], ['out'], 'old\nyoung\n']);
  });

  test('of a directory whose task has its own test of completeness', async () => {
    const box = workbench({ 'out/monday': '', 'out/_SUCCESS': '' });
    const Add = task({
      name: 'Add',
      output: () => directory(box.at('out')),
      complete: () => box.exists('out/tuesday'),
      run: ({ output }) => fs.writeFileSync(`${output.path}/tuesday`, ''),
    });
    const { errors } = await box.run(Add());
    expect([errors, box.list(), box.list('out')]).toEqual([[], ['out'], ['_SUCCESS', 'monday', 'tuesday']]);
  });

  test('but not the parts that a job replaces', async () => {
    const run = ({ runJob, output }, { at }) => {
      fs.writeFileSync(`${output.path}/_README`, '');
      return runJob(count, { input: at('in') });
    };
    const old = { in: 'a\n', 'out/part-00007': '', 'out/_SUCCESS': '' };
    const box = await attempt(directory, run, { files: old, force: true });
    expect([box.errors, box.list('out')]).toEqual([[], ['_README', '_SUCCESS', 'part-00000']]);
  });

  test('and to look at the path is no write', async () => {
    const box = await attempt(file, ({ output, log }) => log(output.path), { files, force: true });
    expect([box.errors, box.list()]).toEqual([[expect.stringContaining('without replacing')], ['out']]);
  });
});

describe('a directory', () => {
  test('is built by commands in turn and at once, and by targets inside it', async () => {
    const box = await attempt(
      directory,
      async ({ sh, output }, { at, list }) => {
        for (const name of ['a', 'b']) await sh`mkdir -p ${output}; echo ${name} > ${output}/${name}`;
        await sh`echo part > ${output}/failed; false`.catch(ignore);
        await Promise.all(['c', 'd'].map((name) => sh`echo ${name} > ${output}/${name}`));
        await file(path.join(output.path, 'e')).write('e\n');
        await file(at('out/f')).write(await file(at('out/a')).text());
        expect([output.exists(), await output.text()]).toEqual([true, 'a\nb\nc\nd\ne\na\n']);
        expect(list('out')).toEqual(['_SUCCESS', 'old']);
      },
      { files: { 'out/old': '', 'out/_SUCCESS': '' }, force: true },
    );
    expect([box.errors, box.list(), box.list('out').join(' ')]).toEqual([[], ['out'], '_SUCCESS a b c d e f']);
  });

  test("takes the last job's parts beside other files, also when forced", async () => {
    const box = await attempt(
      directory,
      async ({ sh, runJob, output }, { at }) => {
        await sh`echo notes > ${output}/_README`;
        await runJob(count, { input: at('in'), reducers: 2, resume: true });
        const { parts } = await runJob(lengths, { input: output, output: at('out') });
        expect(parts).toEqual(output.files());
      },
      { files: { in: 'a\n', 'out/part-00007': '', 'out/_README': '', 'out/_SUCCESS': '' }, force: true },
    );
    expect([box.errors, box.list(), box.list('out')]).toEqual([
      [],
      ['in', 'out'],
      ['_README', '_SUCCESS', 'part-00000'],
    ]);
    expect(box.read('out/part-00000')).toBe('3\t1\n');
  });

  test('that is a link takes a job where the link leads', async () => {
    const run = ({ runJob }, { at }) => {
      fs.symlinkSync(at('disk/real'), at('out'));
      return runJob(count, { input: at('in') });
    };
    const box = await attempt(directory, run, { files: { in: 'a\n', 'disk/real/part-00000': 'old' } });
    expect([box.errors, box.list('disk'), box.read('disk/real/part-00000')]).toEqual([[], ['real'], 'a\t1\n']);
  });

  test("is not replaced by a job if it holds somebody's file", async () => {
    const files = { in: 'a\n', 'out/thesis': 'precious', 'out/_SUCCESS': '' };
    const box = await attempt(directory, ({ runJob }, { at }) => runJob(count, { input: at('in') }), {
      files,
      force: true,
    });
    expect([box.errors, box.list()]).toEqual([[expect.stringContaining('holds thesis')], ['in', 'out']]);
    expect(box.read('out/thesis')).toBe('precious');
  });
});

test("several outputs appear only when run returns, and a target that is not the task's at once", async () => {
  const box = workbench();
  const [written, seen] = [gate(), gate()];
  const Both = task({
    name: 'Both',
    output: () => ({ one: box.file('one'), many: directory(box.at('many')) }),
    async run({ sh, output }) {
      await sh`echo 1 | tee ${output.one} > ${output.many}/a`;
      await sh`cat ${output.many}/a >> ${output.one}`;
      await box.file('other').write('');
      written.open();
      await seen;
    },
  });
  const running = box.run(Both());
  await written;
  expect([box.file('one').exists(), box.exists('many'), box.exists('other')]).toEqual([false, false, true]);
  seen.open();
  await running;
  expect([box.list(), box.read('one')]).toEqual([['many', 'one', 'other'], '1\n1\n']);
});

test('an output inside another output of the task is committed with it', async () => {
  const both = (uri: string) => ({ all: directory(uri), index: file(`${uri}/_index`) });
  const box = await attempt(
    both,
    async ({ sh, output: { all, index } }) => {
      for (const name of ['a', 'b']) await sh`touch ${all}/${name}; echo ${name} >> ${index}`;
    },
    { files: { 'out/_SUCCESS': '', 'out/_index': 'old' }, force: true },
  );
  expect([box.errors, box.list(), box.list('out')]).toEqual([[], ['out'], ['_SUCCESS', '_index', 'a', 'b']]);
  expect(box.read('out/_index')).toBe('a\nb\n');
});
