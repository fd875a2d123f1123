import fc from 'fast-check';
import { type RunOptions, csv, job, jsonl } from 'mr-engine';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { soakSize } from '../support/soak.ts';
import { SEED, recordsOf } from './support.ts';

type Pair = [unknown, unknown];
const mapOnly = (pairs: Pair[]) => job.from(pairs).map(([key, value], emit) => emit(key, value));

async function partsOf(pipeline: Pick<ReturnType<typeof mapOnly>, 'run'>, options: RunOptions = {}) {
  const box = sandbox();
  await pipeline.run({ output: box.at('out'), outputFormat: 'csv', workers: 0, ...options });
  return box
    .list('out')
    .filter((name) => name !== '_SUCCESS')
    .map((name) => box.read(`out/${name}`));
}

test.each<[string, Pair[], string]>([
  ['no records', [], 'key,value\n'],
  [
    'plain pairs',
    [
      ['a', 1],
      ['b,c', 'say "hi"\n'],
    ],
    'key,value\na,1\n"b,c","say ""hi""\n"\n',
  ],
  [
    'tuples',
    [
      [
        ['a', 1],
        [true, null, 2n ** 60n],
      ],
    ],
    'key1,key2,value1,value2,value3\na,1,true,,1152921504606846976\n',
  ],
  [
    'objects that differ',
    [
      ['a', { x: 1 }],
      ['b', { y: [1, 2], x: new Date(0) }],
      ['c', null],
    ],
    'key,x,y\na,1,\nb,1970-01-01T00:00:00.000Z,"[1,2]"\nc,,\n',
  ],
  [
    'values of several shapes',
    [
      ['a', 1],
      ['b', { value: 2, key: 3 }],
      ['c', [4]],
    ],
    'key,value,value1,value.value,value.key\na,1,,,\nb,,,2,3\nc,,4,,\n',
  ],
  [
    'formulas',
    [
      ['=1+1', '-5'],
      ['@x', -5],
      ["'tis", "'=1"],
      ['-', '+A1'],
    ],
    "key,value\n'=1+1,-5\n'@x,-5\n'tis,''=1\n'-,'+A1\n",
  ],
  ['a formula as a field name', [['a', { '=cmd': 1 }]], "key,'=cmd\na,1\n"],
])('writes %s', async (_, pairs, text) => {
  expect(await partsOf(mapOnly(pairs))).toEqual([text]);
});

test('every part has the whole header, and a limit leaves out the columns of later records', async () => {
  const sorted = mapOnly([
    ['a', { x: 1 }],
    ['b', { y: 2 }],
  ]).sortKeys();
  expect((await partsOf(sorted, { reducers: 3 })).sort()).toEqual(['key,y,x\n', 'key,y,x\na,,1\n', 'key,y,x\nb,2,\n']);
  expect(await partsOf(sorted.limit(1))).toEqual(['key,x\na,1\n']);
});

test("commands' lines become CSV, with one header on the standard output", async () => {
  const args = ['run', '-q', '--mapper', 'cat', '--output-format', 'csv', '--reducers', '2'];
  const { stdout } = await sandbox().mr(args, { input: 'a\t=1\nb\t-2\nc\n' });
  expect(stdout.split('\n').slice(1).sort()).toEqual(['', "a,'=1", 'b,-2', 'c,']);
  expect(stdout).toMatch(/^key,value\n/);
});

const text = fc.oneof(
  fc.string({ unit: fc.constantFrom(...'\'=+-@\t\r\n ",;|1a.é\uFEFF\x1a'.split('')), maxLength: 4 }),
  fc.constantFrom('key', 'value'),
);

test('CSV has the same bytes however the job is run, and reads back as the same records', async () => {
  const names = text.filter((name) => !['key', 'value'].includes(name));
  const pairs = fc.array(fc.tuple(text, fc.dictionary(names, text, { minKeys: 1, maxKeys: 2 })), { maxLength: 8 });
  await fc.assert(
    fc.asyncProperty(fc.oneof(pairs, fc.array(fc.tuple(text, text))), async (pairs) => {
      const [whole] = await partsOf(mapOnly(pairs));
      expect(await partsOf(mapOnly(pairs), { splitSize: 1, memory: 1 })).toEqual([whole]);
      const rows = pairs.map(([key, value]) => (typeof value === 'string' ? { key, value } : { key, ...value }));
      const empty = Object.fromEntries(rows.flatMap(Object.keys).map((name) => [name, '']));
      const box = sandbox({ 'out.csv': whole! });
      expect(await recordsOf(csv(box.at('out.csv')), { splitSize: 30 })).toEqual(
        rows.map((row) => ({ ...empty, ...row })),
      );
    }),
    { seed: SEED, numRuns: soakSize(120) },
  );
});

test('columns come in the order of the output, whichever worker meets them', async () => {
  const wide = mapOnly(
    Array.from({ length: 4000 }, (_, id) => [-id, { [`c${Math.floor(id / 1000)}`]: id }]),
  ).sortKeys();
  const [one] = await partsOf(wide);
  expect(one).toMatch(/^key,c3,c2,c1,c0\n-3999,3999,,,\n/);
  expect(await partsOf(wide, { workers: 2, splitSize: '4K', memory: '64K' })).toEqual([one]);
});

test('JSON Lines reads back as the same records', async () => {
  const big = fc.bigInt({ min: 2n ** 53n, max: 10n ** 30n });
  const value = fc.oneof(
    fc.jsonValue({ stringUnit: 'binary', maxDepth: 2 }),
    fc.record({ id: big, owed: fc.array(big.map((n) => -n)), digits: big.map(String) }),
  );
  await fc.assert(
    fc.asyncProperty(fc.array(fc.tuple(text, value)), fc.integer({ min: 20, max: 200 }), async (pairs, splitSize) => {
      const box = sandbox({ 'out.jsonl': (await partsOf(mapOnly(pairs), { outputFormat: 'jsonl' }))[0]! });
      expect(await recordsOf(jsonl(box.at('out.jsonl')), { splitSize })).toEqual(
        pairs.map(([key, value]) => ({ key, value })),
      );
    }),
    { seed: SEED, numRuns: soakSize(60) },
  );
});
