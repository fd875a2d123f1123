import fc from 'fast-check';
import { count, distinct, job, max, mean, min, sum, topK } from 'mr-engine';
import { expect, test } from 'vitest';
import { HERE, IN_PIECES, IN_THREADS } from './support.ts';

async function aggregate(aggregator, values, options: object = IN_PIECES) {
  const pairs = await job
    .from(values.map((value) => ['k', value]))
    .reduce(aggregator)
    .collect(options);
  return pairs[0]?.[1];
}

/** In units of 2^-1074, every number is a whole one. */
function units(number) {
  const bits = new BigUint64Array(new Float64Array([Math.abs(number)]).buffer)[0];
  const [exponent, fraction] = [bits >> 52n, bits % 2n ** 52n];
  return (exponent === 0n ? fraction : (fraction + 2n ** 52n) << (exponent - 1n)) * (number < 0 ? -1n : 1n);
}

/** The nearest number to the exact quotient, by way of more decimals than any number has. */
function model(values, divisor) {
  const total = values.reduce((sofar, value) => sofar + units(value), 0n);
  return Number(`${(total * 5n ** 1074n * 10n ** 30n) / BigInt(divisor)}e-1104`);
}

const terms = (limit) =>
  fc.array(
    fc.oneof(
      fc.double({ min: -limit, max: limit, noNaN: true }),
      fc.double({ min: -1e-307, max: 1e-307, noNaN: true }),
      fc.integer().map((cents) => cents / 100),
    ),
    { minLength: 1, maxLength: 30 },
  );

test.each([
  ['sum', sum, 1e14, () => 1],
  ['mean', mean, 1e300, (values) => values.length],
  ['mean of tiny numbers', mean, 1e-307, (values) => values.length],
])('%s is exact and rounded once', async (_, aggregator, limit, divisorOf) => {
  const property = fc.asyncProperty(fc.array(terms(limit), { minLength: 40, maxLength: 40 }), async (groups) => {
    const inRange = groups.map((values) => [0, ...values.filter((value) => Math.abs(value) <= limit)]);
    const pairs = await job
      .from(inRange.flatMap((values, key) => values.map((value) => [key, value])))
      .reduce(aggregator)
      .collect({ ...IN_PIECES, splitSize: 2000 });
    expect(pairs.map(([, result]) => result + 0)).toEqual(
      inRange.map((values) => model(values, divisorOf(values)) + 0),
    );
  });
  await fc.assert(property, { seed: 20261231, numRuns: 8 });
});

test('sum loses nothing to cancellation', async () => {
  expect(await aggregate(sum, [1e100, 1, -1e100])).toBe(1);
  expect(await aggregate(sum, Array(10).fill(0.1))).toBe(1);
});

test('an integer total past 2^53 points to bigint', async () => {
  await expect(aggregate(sum, [2 ** 53, 1])).rejects.toThrow(/9007199254740993 is past 2\^53.*bigint/);
  expect(await aggregate(sum, [2n ** 53n, 1n])).toBe(2n ** 53n + 1n);
});

test.each(['1', null, undefined, NaN, true])('sum and mean refuse %o', async (value) => {
  for (const aggregator of [sum, mean])
    await expect(aggregate(aggregator, [1, value])).rejects.toThrow('finite numbers');
});

test.each([
  ['count', count, ['a', null, undefined], 3],
  ['min', min, [10, 9, 11], 9],
  ['max', max, ['\uFFFD', '😀', 'a'], '😀'],
  ['topK', topK(2), [1, 10, 9, 2, 3, 4], [10, 9]],
  [
    'topK by, the earlier of equals first',
    topK(2, (word: string) => word.length),
    ['a', 'bb', 'cc', 'dd'],
    ['bb', 'cc'],
  ],
  ['distinct', distinct, ['1', 1, { a: 1, b: 2 }, 1, { b: 2, a: 1 }], ['1', 1, { a: 1, b: 2 }]],
])('%s', async (_, aggregator, values, expected) => {
  expect(await aggregate(aggregator, values, IN_THREADS)).toEqual(expected);
});

test("a user's aggregator gets values in order, whether or not it is async", async () => {
  const letters = 'abcdefghijklmnopqrstuvwxyz'.split('');
  const joining = { start: () => '', add: (a, b) => a + b, merge: (a, b) => a + b, finish: (all, key) => key + all };
  expect(await aggregate(joining, letters)).toBe(`k${letters.join('')}`);
  expect(await aggregate({ ...joining, add: async (a, b) => a + b }, letters)).toBe(`k${letters.join('')}`);
  await expect(aggregate({ ...joining, start: async () => '' }, letters)).rejects.toThrow('cannot be async');
  expect(await aggregate({ ...joining, finish: () => undefined }, letters, HERE)).toBeUndefined();
});
