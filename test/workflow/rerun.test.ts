import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { project } from './support.ts';

const CHAIN = `
const step = (name, spec = {}) => task({
  name,
  output: () => file(name),
  async run({ output, need }) {
    await spec.first?.(need);
    if (fs.existsSync('break-' + name)) throw new Error('boom');
    ran(name);
    await output.write(name);
  },
  requires: spec.requires,
});
export const A = step('A');
export const Side = step('Side');
const B = step('B', { requires: () => A() });
export const C = step('C', { requires: () => [B(), Side()] });
export const Dynamic = step('Dynamic', { first: (need) => need(A()) });
const Hidden = step('Hidden', { requires: () => A() });
export const Indirect = wrapper({ name: 'Indirect', requires: () => Hidden() });`;

async function built() {
  const box = project(CHAIN);
  await box.run('C');
  box.ran();
  return box;
}

describe('--force', () => {
  test('alone redoes the task asked for, or the one named', async () => {
    const box = await built();
    await box.run('C --force');
    expect(box.ran()).toEqual(['C']);
    await box.run('C --force A');
    expect(box.ran()).toEqual(['A']);
    expect(await box.run('C --force Sid')).toMatchObject({
      status: 2,
      stderr: expect.stringContaining('Did you mean "Side"?'),
    });
    expect((await box.run('C --downstream')).status).toBe(2);
  });

  test('with --downstream redoes what depends on it, in order, and nothing else', async () => {
    const box = await built();
    await box.run('C --force A --downstream');
    expect(box.ran()).toEqual(['A', 'B', 'C']);
  });

  test('with --downstream follows lineage to tasks that the one asked for does not require', async () => {
    const box = await built();
    await box.run('Dynamic');
    await box.run('Indirect');
    box.ran();
    const { stderr } = await box.run('A --force --downstream');
    expect(box.ran().sort()).toEqual(['A', 'B', 'C', 'Dynamic']);
    expect(stderr).toContain('1 output downstream will be redone when next needed');
    await box.run('Indirect');
    expect(box.ran()).toEqual(['Hidden']);
  });

  test('with --downstream, once cut short, is finished by a plain run', async () => {
    const box = await built();
    box.write('break-B', '');
    expect((await box.run('C --force A --downstream')).status).toBe(1);
    fs.rmSync(box.at('break-B'));
    await box.run('C');
    expect(box.ran()).toEqual(['A', 'B', 'C']);
  });
});

test('--dry-run says what would run and why, and does nothing', async () => {
  const box = project(CHAIN, { Side: '' });
  expect((await box.run('C --dry-run')).stdout).toBe(
    'would run   A: A does not exist\nwould run   B: B does not exist\ncomplete    Side\nwould run   C: C does not exist\n3 of 4 tasks would run.\n',
  );
  expect([box.ran(), await box.json('history')]).toEqual([[], []]);
  await box.run('C');
  const { tasks } = await box.json('task run p.ts C --dry-run --force=A --downstream');
  expect(tasks.map(({ reason }) => reason)).toEqual([
    'forced',
    'downstream of a forced task',
    undefined,
    'downstream of a forced task',
  ]);
  expect((await box.run('C --dry-run')).stdout).toBe('complete    C\n0 of 1 task would run.\n');
});

describe('an output written with other parameters', () => {
  const source = (more = '') => `
    export const Make = task({
      name: 'Make',
      params: { word: param.string(), loud: param.bool({ significant: false }), ${more} },
      output: () => file('out'),
      run: ({ params, output }) => output.write(params.word),
    });
    export const Use = task({ name: 'Use', params: { word: param.string() }, requires: (p) => Make(p), run: () => ran('Use') });`;

  test('fails the run, naming both and --force, even after pruning', async () => {
    const box = project(source());
    await box.run('Make --word one');
    await box.cli('prune --keep 0');
    const { status, stderr } = await box.run('Use --word two');
    expect([status, box.read('out'), box.ran()]).toEqual([1, 'one', []]);
    expect(stderr).toMatch(
      /out was written by Make\(word=one\) in run .*, not by Make\(word=two\)\. Replace it with --force/,
    );
    expect(await box.run('Use --word two --dry-run')).toMatchObject({
      status: 1,
      stdout: expect.stringMatching(/^would fail .*\nblocked/),
    });
    expect([(await box.run('Use --word two --force')).status, box.read('out')]).toEqual([0, 'two']);
  });

  test('is not one that differs in an insignificant parameter, or in a new one at its default', async () => {
    const box = project(source());
    await box.run('Make --word one');
    box.write('p.ts', box.read('p.ts').replace(source(), source('size: param.int({ default: 1 })')));
    expect((await box.run('Make --word one --loud')).status).toBe(0);
    expect((await box.run('Make --word one --size 2')).status).toBe(1);
  });
});

describe('backfill', () => {
  const DATED = `
    const dated = (name, params) => task({ name, params, output: (p) => file(name + '/' + p.at), run: ({ params, output }) => (ran(params.at), output.write('')) });
    export const Daily = dated('Daily', { at: param.date() });
    export const Hourly = dated('Hourly', { at: param.hour() });
    export const Both = dated('Both', { at: param.date(), since: param.date() });`;

  test('runs every missing date, oldest first, however old or many', async () => {
    const box = project(DATED, { 'Daily/2016-02-28': '' });
    const { status, stderr } = await box.cli('task backfill p.ts Daily --from 2016-01-01 --to 2016-04-01 --workers 1');
    const ran = box.ran();
    expect([status, ran.length, ran[0], ran.at(-1)]).toEqual([0, 90, '2016-01-01', '2016-03-31']);
    expect(ran).toEqual(ran.toSorted());
    expect(ran).not.toContain('2016-02-28');
    expect(stderr).toContain('91 dates, 2016-01-01 through 2016-03-31 (--to is left out');
  });

  test('steps by the hour, takes --through and goes in reverse', async () => {
    const box = project(DATED);
    await box.cli('task backfill p.ts Hourly --from 2018-08-27T22 --through 2018-08-27 --reverse --workers 1');
    expect(box.ran()).toEqual(['2018-08-27T23', '2018-08-27T22']);
    await box.cli('task backfill p.ts Both --over at --since 2000-01-01 --from 2018-08-27 --through 2018-08-27');
    expect(box.ran()).toEqual(['2018-08-27']);
  });

  test.each([
    ['Daily --from 2018-08-27', 'needs --from, and either --to'],
    ['Daily --from 2018-08-27 --to 2018-08-27', 'there is no date from'],
    ['Daily --from 01/02/2018 --to 2018-08-27', 'its day or its month first'],
    ['Both --from 2018-08-01 --to 2018-08-27', '--over at or --over since'],
  ])('`%s` is bad usage', async (line, message) => {
    expect(await project(DATED).cli(`task backfill p.ts ${line}`)).toMatchObject({
      status: 2,
      stderr: expect.stringContaining(message),
    });
  });
});

test('graph prints Mermaid, through complete tasks, with values as text', async () => {
  const box = project(
    `const In = external({ name: 'In', params: { p: param.string() }, output: () => file('in') });
     export default task({ name: 'end', requires: () => In({ p: '<b>]' }), output: () => file('out'), run() {} });`,
    { out: '' },
  );
  expect((await box.cli('task graph p.ts')).stdout).toBe(
    'flowchart TD\n  n0[("In(p=#60;b#62;])")]\n  n1["end"]\n  n0 --> n1\n',
  );
});
