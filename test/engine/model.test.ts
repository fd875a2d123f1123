// Random jobs with tiny splits and buffers, against a naive model.
import fs from 'node:fs';
import fc from 'fast-check';
import { count, distinct, job, max, min, sum, text, topK } from 'mr-engine';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';
import { soakSize } from '../support/soak.ts';

const runs = (numRuns) => ({
  seed: Number(process.env.SEED ?? 20261231),
  numRuns: soakSize(numRuns),
});

const resources = fc.record({
  workers: fc.constantFrom(0, 0, 0, 0, 0, 1, 2, 3),
  memory: fc.constantFrom('2K', '6K', '40K', '1M', '64M'),
  splitSize: fc.constantFrom(97, 400, 3000, undefined),
  compressScratch: fc.boolean(),
});

function compare(a, b) {
  if (a === null || b === null) return Number(a !== null) - Number(b !== null);
  if (typeof a === 'string' || a instanceof Uint8Array) return Buffer.compare(Buffer.from(a), Buffer.from(b));
  if (!Array.isArray(a)) return a < b ? -1 : a > b ? 1 : 0;
  for (let i = 0; i < Math.min(a.length, b.length); i++) if (compare(a[i], b[i])) return compare(a[i], b[i]);
  return a.length - b.length;
}

function groups(pairs) {
  const result = [];
  for (const [key, value] of pairs.toSorted((a, b) => compare(a[0], b[0]))) {
    if (result.length === 0 || compare(result.at(-1)[0], key) !== 0) result.push([key, []]);
    result.at(-1)[1].push(value);
  }
  return result;
}

const hadoopHash = (bytes) => [...bytes].reduce((hash, byte) => (Math.imul(hash, 31) + ((byte << 24) >> 24)) | 0, 1);

const word = fc
  .tuple(
    fc.constantFrom('', '', 'shared-', 'x'.repeat(30), 'y'.repeat(600)),
    fc.string({ unit: fc.constantFrom('a', 'b', '\0', '\x01', '\x02', 'é', '\uffff', '😀'), maxLength: 9 }),
  )
  .map((parts) => parts.join(''));
const number = fc.oneof(fc.integer({ min: -9, max: 9 }), fc.double({ noNaN: true })).map((n) => n + 0);
const keyTypes = [
  word,
  number,
  fc.oneof(fc.bigInt(-5n, 5n), fc.bigInt(2n ** 60n - 9n, 2n ** 60n + 9n), fc.bigInt(-(2n ** 200n), 2n ** 200n)),
  fc.option(fc.boolean()),
  fc.date({ noInvalidDate: true }),
  fc.uint8Array({ max: 3, maxLength: 10 }).map((bytes) => Buffer.from(bytes)),
  fc.array(fc.option(word), { maxLength: 3 }),
  fc.tuple(fc.integer({ min: 0, max: 3 }), fc.array(number, { maxLength: 2 }), word),
];

/** Many pairs from few keys and values, so that both repeat. */
const pairsOf = (key, value) =>
  fc
    .tuple(
      fc.array(key, { minLength: 1, maxLength: 120, size: 'max' }),
      fc.array(value, { minLength: 1, maxLength: 6 }),
      fc.array(fc.tuple(fc.nat(999), fc.nat(99)), { maxLength: 700, size: 'max' }),
    )
    .map(([keys, values, picks]) => picks.map(([k, v]) => [keys[k % keys.length], values[v % values.length]]));
const typedPairs = (value) => fc.constantFrom(...keyTypes).chain((key) => pairsOf(key, value));
const small = fc.integer({ min: -1000, max: 1000 });

test('a reducer gets each key once, in order, with its values in input order', async () => {
  const value = fc.oneof(number, word, fc.record({ a: fc.array(small), b: word }, { noNullPrototype: true }));
  const property = fc.asyncProperty(typedPairs(value), resources, fc.boolean(), async (pairs, options, descending) => {
    const listing = job.from(pairs).reduce((_, values) => [...values]);
    const result = await listing.sortKeys(descending ? 'desc' : 'asc').collect(options);
    expect(result).toEqual(descending ? groups(pairs).toReversed() : groups(pairs));
  });
  await fc.assert(property, runs(40));
});

test('combiners and aggregators give what folding all values in order gives', async () => {
  const reductions = [
    [(j) => j.reduce(sum), (values) => values.reduce((a, b) => a + b)],
    [(j) => j.reduce(count), (values) => values.length],
    [(j) => j.reduce(min), (values) => Math.min(...values)],
    [(j) => j.reduce(max), (values) => Math.max(...values)],
    [(j) => j.reduce(distinct), (values) => [...new Set(values)]],
    [(j) => j.reduce(topK(3, (n) => n % 7)), (values) => values.toSorted((a, b) => (b % 7) - (a % 7)).slice(0, 3)],
    [(j) => j.map(([k, v], emit) => emit(k, `${v},`)).combine((a, b) => a + b), (values) => `${values.join()},`],
    [
      (j) => j.combine(async (a, b) => a + b).reduce((_, all) => [...all]),
      (values) => [values.reduce((a, b) => a + b)],
    ],
  ];
  const property = fc.asyncProperty(typedPairs(small), resources, fc.nat(7), async (pairs, options, choice) => {
    const [build, model] = reductions[choice];
    expect(await build(job.from(pairs)).collect(options)).toEqual(
      groups(pairs).map(([key, values]) => [key, model(values)]),
    );
  });
  await fc.assert(property, runs(40));
});

test('a secondary sort is stable, and a chain with a limit takes the first results', async () => {
  const property = fc.asyncProperty(typedPairs(small), resources, fc.nat(40), async (pairs, options, limit) => {
    const result = await job
      .from(pairs)
      .sortValuesBy((value) => value % 3, 'desc')
      .reduce((_, values) => [...values])
      .map(([key, values], emit) => emit(values.length, { key, values }))
      .sortKeys('desc')
      .limit(limit)
      .collect(options);
    const expected = groups(pairs)
      .map(([key, values]) => [values.length, { key, values: values.toSorted((a, b) => (b % 3) - (a % 3)) }])
      .toSorted((a, b) => b[0] - a[0]);
    expect(result).toEqual(expected.slice(0, limit));
  });
  await fc.assert(property, runs(25));
});

test('every line is read once, whatever the splits, endings and marks', async () => {
  const box = sandbox();
  const file = fc.record({
    lines: fc.array(fc.string({ unit: fc.constantFrom('a', 'é', ' ', '\t'), maxLength: 12 }), { maxLength: 12 }),
    ending: fc.constantFrom('\n', '\r\n', '\r'),
    bom: fc.boolean(),
    ended: fc.boolean(),
  });
  const files = fc.array(file, { minLength: 1, maxLength: 3 });
  const property = fc.asyncProperty(files, fc.integer({ min: 1, max: 40 }), async (files, splitSize) => {
    const expected = [];
    const input = files.map(({ lines, ending, bom, ended }, index) => {
      const last = lines.length > 0 && (ended || lines.at(-1) === '') ? ending : '';
      box.write(`${index}`, (bom ? '\uFEFF' : '') + lines.join(ending) + last);
      let offset = bom ? 3 : 0;
      for (const line of lines) {
        expected.push([line, [box.at(`${index}`), offset]]);
        offset += Buffer.byteLength(line + ending);
      }
      return box.at(`${index}`);
    });
    const places = job.from(text(input)).map((line, emit, { file, offset }) => emit(line, [file, offset]));
    expect(await places.collect({ workers: 0, splitSize })).toEqual(expected);
  });
  await fc.assert(property, runs(120));
});

test('lines pass through sorted by their bytes, and are hashed into parts as Hadoop does', async () => {
  const box = sandbox();
  const lines = pairsOf(word, fc.constantFrom('', '\t', '\t1', '\tb\tc', `\t${'v'.repeat(5000)}`));
  let runNumber = 0;
  const property = fc.asyncProperty(
    lines,
    resources,
    fc.constantFrom(undefined, 1, 3),
    async (pairs, options, reducers) => {
      const render = (list) => list.map(([key, value]) => `${key}${value}\n`).join('');
      box.write('in', render(pairs));
      const splitSize = options.splitSize && options.splitSize * 50;
      const output = box.at(`out${runNumber++}`);
      const { parts } = await job.sortKeys().run({ ...options, splitSize, reducers, input: box.at('in'), output });
      const sorted = pairs.toSorted((a, b) => compare(a[0], b[0]));
      const partOf = ([key]) => (hadoopHash(Buffer.from(key)) & 0x7fffffff) % (reducers ?? 1);
      const expected = Array.from({ length: reducers ?? 1 }, (_, part) =>
        render(sorted.filter((pair) => partOf(pair) === part)),
      );
      expect(parts.map((part) => fs.readFileSync(part, 'utf8'))).toEqual(expected);
    },
  );
  await fc.assert(property, runs(30));
});

test('text output is the same for short, long and mixed lines', async () => {
  const box = sandbox();
  const ascii = fc.string({ unit: 'grapheme-ascii', maxLength: 60, size: 'max' });
  const field = fc.oneof(
    ascii,
    fc.integer(),
    fc.constantFrom(-(2 ** 31), 2 ** 31, 0, 10, 0.5, 'é', 'z'.repeat(200_000)),
  );
  const pair = fc.tuple(
    fc.oneof(field, fc.array(field, { minLength: 1, maxLength: 10 })),
    fc.option(field, { nil: undefined }),
  );
  const property = fc.asyncProperty(fc.array(pair, { maxLength: 40, size: 'max' }), async (pairs) => {
    const { parts } = await job.from(pairs).run({ workers: 0, output: box.at('out'), overwrite: true });
    const lines = pairs.map(([key, value]) => `${[key, value ?? []].flat().join('\t')}\n`);
    expect(fs.readFileSync(parts[0], 'utf8') === lines.join('')).toBe(true);
  });
  await fc.assert(property, runs(30));
});

test('sums stay exact when the kernels add some values and JavaScript the others', async () => {
  const value = fc.constantFrom(1, 2 ** 31 - 1, 2 ** 31, 0, -7, 0.25);
  const property = fc.asyncProperty(pairsOf(fc.nat(20), value), resources, async (pairs, options) => {
    const totals = groups(pairs).map(([key, values]) => [key, values.reduce((a, b) => a + b)]);
    expect(await job.from(pairs).reduce(sum).collect(options)).toEqual(totals);
  });
  await fc.assert(property, runs(20));
});

test('the fold table steps aside for distinct keys, and comes back, without losing any', async () => {
  const keyOf = (index) => (index < 200_000 ? index : index % 1000);
  const spread = job.from([0]).map((_, emit) => {
    for (let index = 0; index < 2_600_000; index++) emit(keyOf(index), 1);
  });
  const { counters } = await spread.reduce(sum).run({ workers: 0, output: sandbox().at('out') });
  expect(counters['Reduce input records']).toBeGreaterThan(1_000_000);
  expect(counters['Reduce input records']).toBeLessThan(2_500_000);
  const totals = await spread.reduce(sum).collect({ workers: 0 });
  expect(totals.length).toBe(200_000);
  expect(totals.every(([key, total], index) => key === index && total === (key < 1000 ? 2401 : 1))).toBe(true);
});

test('tiny buffers really do spill and merge in several passes', async () => {
  const pairs = Array.from({ length: 3000 }, (_, index) => [(index * 7919) % 1000, index]);
  const stats = [];
  const onEvent = (event) => event.type === 'task' && stats.push(event.stats);
  const result = await job
    .from(pairs)
    .reduce((_, values) => [...values])
    .collect({ workers: 2, memory: '8K', onEvent });
  expect(result).toEqual(groups(pairs));
  expect(Math.max(...stats.map(({ spills }) => spills))).toBeGreaterThan(20);
  expect(Math.max(...stats.map(({ extraMerges }) => extraMerges))).toBeGreaterThan(1);
});
