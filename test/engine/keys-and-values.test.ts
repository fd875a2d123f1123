import { count, distinct, job } from 'mr-engine';
import { describe, expect, test } from 'vitest';
import { HERE, IN_PIECES, of, written } from './support.ts';

const keyed = (keys) => job.from(keys.map((key) => [key, 1]));
const emitting = (key, value) => of('x').map((_, emit) => emit(key, value));

describe('keys', () => {
  test.each([
    ['numbers', [null, -Infinity, -1e300, -2, -0.5, 0, 5e-324, 9, 10, 2 ** 53, Infinity]],
    ['bigints', [-(10n ** 40n), -1n, 0n, 2n ** 53n, 2n ** 53n + 1n, 10n ** 40n]],
    ['strings, by UTF-8 bytes', ['', '\0', '\0\0', '10', '9', 'Z', 'a', 'a\0b', 'é', '\uFFFD', '😀']],
    ['booleans', [null, false, true]],
    ['dates', [new Date(-1), new Date(0), new Date(8.64e15)]],
    ['bytes', [[], [0], [0, 0], [1], [255]].map((bytes) => Buffer.from(bytes))],
    ['tuples', [[], [null, 1], ['a'], ['a', 9], ['a', 10], ['a', 10, [true]], ['a\0', 0], ['b', -1]]],
  ])('%s come back as they went in, in order', async (_, keys) => {
    const counted = keyed([...keys.toReversed(), ...keys]).reduce(count);
    const pairs = keys.map((key) => [key, 2]);
    expect(await counted.collect(IN_PIECES)).toEqual(pairs);
    expect(await counted.sortKeys('desc').collect(IN_PIECES)).toEqual(pairs.toReversed());
  });

  test('1 and 1n are one key, as are 0 and -0', async () => {
    const pairs = await keyed([1, 1n, 0, -0, 0n]).reduce(count).collect(HERE);
    expect(pairs.map(([key, values]) => [key, values].join(' '))).toEqual(['0 3', '1 2']);
  });

  test.each([
    [undefined, 'missing field'],
    [NaN, 'NaN'],
    [['a', undefined], 'missing field'],
    [{ id: 1 }, 'keys are strings'],
    [new Date(NaN), 'invalid'],
    ['\ud83d', 'surrogate'],
  ])('%o is refused', async (key, reason) => {
    await expect(emitting(key, 1).collect(HERE)).rejects.toThrow(reason);
    await expect(emitting(key, 1).reduce(count).collect(HERE)).rejects.toThrow(reason);
  });

  test('two types in one position are an error that names both', async () => {
    const joined = job.union(keyed(['42']), keyed([42])).reduce(count);
    await expect(joined.collect(HERE)).rejects.toThrow('the key has two types, string and number');
    const tuples = keyed([1, new Date(1)].map((second) => ['a', second])).reduce(count);
    await expect(tuples.collect(HERE)).rejects.toThrow('element 2 of the key has two types, number and date');
  });
});

describe('values', () => {
  test('long text keeps a leading byte order mark', async () => {
    const marked = `\uFEFF${'é'.repeat(100)}`;
    const values = [[1n, marked], new Set([marked]), { [marked]: 1 }, new RegExp(marked)];
    const pairs = await job
      .from(values.map((value) => ['k', value]))
      .reduce((_, all) => [...all])
      .collect(HERE);
    expect(pairs).toStrictEqual([['k', values]]);
  });

  test('stay typed through a shuffle and between steps', async () => {
    const scalars = [undefined, null, -0, NaN, 1.5, 10n ** 30n, '', '\ud83d', new Date(5), Buffer.from([0]), /a/g];
    const values = [...scalars, new Map([[{ a: 1 }, new Set([1n])]]), new Float64Array([1.5]), { a: [{ b: -0 }] }];
    const pairs = await job
      .from(values.map((value) => ['k', value]))
      .reduce((_, all) => [...all])
      .map(([key, all], emit) => emit(key, all))
      .collect(IN_PIECES);
    expect(pairs).toStrictEqual([['k', values]]);
  });

  test.each([
    [() => 1, 'function'],
    [new URL('file:///a'), 'instance of URL'],
    [{ a: Promise.resolve() }, 'await'],
    [[1].values(), '[...it]'],
  ])('%o is refused when emitted', async (value, reason) => {
    await expect(emitting('k', value).reduce(distinct).collect(HERE)).rejects.toThrow(reason);
  });

  test('are copied when emitted', async () => {
    const reusing = of(1, 2).map({
      setup: () => ({ n: 0 }),
      each: (n, emit, { state }) => emit('k', Object.assign(state, { n })),
    });
    const pairs = await reusing.combine((a, b) => ({ n: a.n * 10 + b.n })).collect(HERE);
    expect(pairs).toEqual([['k', { n: 12 }]]);
  });
});

describe('output', () => {
  const pairs = of(
    ['a "b"', 'c\td'],
    [['x', 1, null, new Date(0)], 2n ** 64n],
    ['set', { ids: new Set([1n]), at: new Date(0) }],
    ['bare', undefined],
  );
  const EPOCH = '1970-01-01T00:00:00.000Z';

  test('as text', async () => {
    expect(await written(pairs)).toBe(
      `a "b"\tc\td\nx\t1\tnull\t${EPOCH}\t18446744073709551616\nset\t{"ids":[1],"at":"${EPOCH}"}\nbare\n`,
    );
  });

  test('as JSON Lines', async () => {
    expect(await written(of([['a\tb', 1], 'c\nd']), { outputFormat: 'jsonl' })).toBe(
      '{"key":["a\\tb",1],"value":"c\\nd"}\n',
    );
  });

  test.each([
    ['a\tb', 1, '--output-format jsonl'],
    [['a', 'b\nc'], 1, '--output-format jsonl'],
    ['k', 'a\nb', '--output-format jsonl'],
    ['k', NaN, 'Use null'],
    ['k', { a: undefined }, 'Use null'],
    ['k', new Map([[1, 2]]), 'Object.fromEntries'],
    ['k', Buffer.from('a'), 'base64'],
  ])('%o with %o is an error that names the way out', async (key, value, wayOut) => {
    await expect(written(emitting(key, value))).rejects.toThrow(wayOut);
  });
});
