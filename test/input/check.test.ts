import fs from 'node:fs';
import { gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { soakCases } from '../support/soak.ts';

const READINGS = 'oslo\t1\nrome\t20\noslo\t2\noslo\t9\nlima\t7\nrome\t30\noslo\t4\nrome\t31\noslo\t14\n';
const awk = (each: string, end: string) =>
  `#!/bin/sh\nexec awk -F'\\t' -v OFS='\\t' '{ ${each} } END { for (k in s) print k, ${end} }'\n`;
const SCRIPTS = {
  sum: awk('s[$1] += $2', 's[k]'),
  mean: awk('s[$1] += $2; n[$1]++', 's[k] / n[k]'),
  count: awk('s[$1]++', 's[k]'),
  last: awk('s[$1] = $2', 's[k]'),
};

function failed(stdout: string) {
  return Array.from(stdout.matchAll(/^FAIL {2}([^:\n]+)/gm), ([, title]) => title);
}

async function check(command: string, files: Record<string, string | Buffer> = {}) {
  const box = sandbox({ in: READINGS, ...SCRIPTS, ...files });
  const before = box.list();
  const outcome = await box.sh(command);
  expect([box.list(), fs.readdirSync(box.tmp)]).toEqual([before, []]);
  return { ...outcome, failed: failed(outcome.stdout) };
}

const module = (chain: string, top = '') => ({
  'job.ts': `import { command, csv, job, mean, sum } from 'mr-engine';
    ${top}
    const pairs = job.map((line, emit) => emit(line.split('\\t')[0], Number(line.split('\\t')[1])));
    const add = (a, b) => a + b;
    export default ${chain};`,
});

describe('commands', () => {
  test('a sound job passes, and no output is written', async () => {
    expect(
      await check(
        'mr check --mapper cat --combiner ./sum --reducer ./sum --reducers 2 --output out --compress gzip --report r.html < in',
      ),
    ).toMatchObject({
      status: 0,
      stdout:
        'Checked all 9 records, which give 3 keys.\nok    a second run\nok    the combiner\nok    the order of values\nok    the splits\n',
    });
  });

  test.each([
    [
      'a mean of means',
      '--combiner ./mean --reducer ./mean',
      ['the combiner'],
      "'oslo': '6' without the combiner, but '9' combined in parts",
    ],
    [
      'a count of counts',
      '--combiner ./count --reducer ./count',
      ['the combiner'],
      "'rome': '1' with the combiner, but '3' without",
    ],
    ['the last value', '--reducer ./last', ['the order of values'], "'oslo': '14' in input order, but '1' reversed"],
    [
      'a header dropped by each task',
      '--mapper "tail -n +2" --reducer ./sum',
      ['the splits'],
      "'lima': '7' with a task for each file, but nothing",
    ],
    ['chance', `--mapper 'cat; printf "x\\t$$\\n"' --reducer ./sum`, ['a second run'], "'x': "],
    [
      'a reducer that needs its combiner',
      `--combiner "sed 's/$/!/'" --reducer "awk '!/!/ { exit 3 } 1'"`,
      ['the combiner'],
      'but not without the combiner:',
    ],
  ])('finds %s', async (_, options, titles, line) => {
    const { status, failed, stdout, stderr } = await check(`mr check --input in ${options}`);
    expect({ status, failed }, stderr).toEqual({ status: 1, failed: titles });
    expect(stdout).toContain(line);
    expect(stdout).not.toMatch(/'lima': '7' (in input|without|with the)/);
  });

  test('bytes that are not text, and lines that only pass through, are fine', async () => {
    const files = { in: Buffer.from('caf\xe9\t1\ncaf\xe9\t2\n', 'latin1') };
    expect(await check('mr check -q --input in', files)).toMatchObject({ status: 0, stdout: '', stderr: '' });
  });

  test('a job that fails as it is, or gives nothing to compare, does not pass', async () => {
    expect(await check('mr check --input in --mapper "exit 3"')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('status 3'),
    });
    expect(await check('mr check --input in --mapper true')).toMatchObject({
      status: 1,
      stderr: expect.stringContaining('nothing was compared'),
    });
    expect((await check('mr check --reducer ./last <<< a')).stdout).toContain('No key had two values');
  });
});

describe('job modules', () => {
  test.each(
    soakCases(
      [
        ['a built-in aggregator', 'pairs.reduce(mean)'],
        ['a reducer that takes the one folded value', 'pairs.combine(add).reduce((_, [total]) => total)'],
        ['a combiner alone', 'pairs.combine(add)'],
        [
          'fractions that round differently',
          'pairs.map(([k, v], emit) => emit(k, v / 10)).reduce((_, all) => [...all].reduce(add))',
        ],
        ['sorted values', 'pairs.sortValuesBy((v) => v).reduce((_, all) => [...all])'],
        [
          'a join that relies on the order of its sides',
          "job.union(job.from([['oslo', 'no']]), pairs).reduce((_, [first, ...others]) => first === 'no' ? others.length : undefined)",
        ],
        ['two steps and a limit', 'pairs.reduce(sum).map(([k, v], emit) => emit(v, k)).sortKeys("desc").limit(2)'],
        [
          'a sum that the mapper keeps for its cleanup',
          "job.map({ setup: () => ({ n: 0 }), each: (_, __, { state }) => void state.n++, cleanup: (emit, { state }) => emit('n', state.n) }).reduce(sum)",
        ],
        [
          'side data from a generator',
          'pairs.side({ one: (function* () { yield 1; })() }).reduce((_, __, { side }) => side.one[0])',
        ],
      ],
      3,
    ),
  )('passes %s', async (_, chain) => {
    expect(await check('mr check job.ts --input in', module(chain))).toMatchObject({
      status: 0,
      failed: [],
      stderr: '',
    });
  });

  test.each(
    soakCases(
      [
        ['a mean of means', 'pairs.combine((a, b) => (a + b) / 2)', ['the combiner', 'the order of values']],
        [
          'a reducer that counts what was combined',
          'pairs.combine(add).reduce((_, all) => [...all].length)',
          ['the combiner'],
        ],
        [
          'a wrong merge in a later step',
          "pairs.reduce(sum).map(([, v], emit) => emit('all', v)).reduce({ start: () => 0, add, merge: Math.max, finish: (s) => s })",
          ['the combiner'],
        ],
        ['the first value', 'pairs.reduce((_, [first]) => first)', ['the order of values']],
        [
          'ties among sorted values',
          'pairs.sortValuesBy((v) => v % 2).reduce((_, all) => [...all])',
          ['the order of values'],
        ],
        [
          'a mapper that numbers its records',
          'job.map({ setup: () => ({ n: 0 }), each: (line, emit, { state }) => emit(line, state.n++) })',
          ['the splits'],
        ],
        ['a variable that each thread has for itself', 'job.map((line, emit) => emit(line, seen++))', ['the splits']],
      ],
      3,
    ),
  )('finds %s', async (_, chain, titles) => {
    expect(await check('mr check job.ts --input in', module(chain, 'let seen = 0;'))).toMatchObject({
      status: 1,
      failed: titles,
    });
  });

  test('CSV options and skipping apply to the sample', async () => {
    const files = {
      ...module('job.from(csv()).map((row, emit) => emit(row.k, Number(BigInt(row.v)))).reduce(sum)'),
      in: 'Title\nk;v\na;1\na\na;x\n"b\n";2\na;3\n',
    };
    const { stdout, stderr } = await check('mr check job.ts --input in --skip-lines 1 --skip-bad-records all', files);
    expect([stdout.split('\n')[0], failed(stdout)], stderr).toEqual(['Checked all 4 records, which give 2 keys.', []]);
  });
});

describe('the sample', () => {
  const lines = Array.from(
    { length: 20_000 },
    (_, index) => `${index < 19_000 ? index + 10_000 : 'later'}\t${index + 10_000}\n`,
  ).join('');

  test('reaches to the end of a large file', async () => {
    const { stdout } = await check('mr check --input in --reducer ./last --sample 12000', { in: lines });
    expect(stdout).toMatch(/^Checked a sample of (99\d|1,00\d) records/);
    expect(stdout).toContain("'later': '29999' in input order");
  });

  test('of a compressed file is its start, and can be cut too', async () => {
    const options = '--input in --mapper "tail -n +2" --sample 1200';
    const { stdout } = await check(`mr check ${options}`, { in: gzipSync(lines) });
    expect(stdout).toMatch(/^Checked a sample of 100 records[^]*FAIL {2}the splits: 6 keys changed/);
  });

  test('shows ten keys, or all', async () => {
    const files = { in: Array.from({ length: 24 }, (_, index) => `k${index >> 1}\t${index}\n`).join('') };
    expect((await check('mr check --input in --reducer ./last', files)).stdout).toContain('and 2 more');
    expect((await check('mr check --input in --reducer ./last --all', files)).stdout.match(/reversed/g)).toHaveLength(
      12,
    );
  });
});
