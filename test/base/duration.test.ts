import { expect, test } from 'vitest';
import { durationMs, parseDuration } from '../../src/base/duration.ts';

test.each([
  ['500ms', 500],
  ['1.5s', 1500],
  [' 10 M ', 600_000],
  ['2min', 120_000],
  ['2h', 7_200_000],
  ['7d', 604_800_000],
  ['0', 0],
])('%j is the same time wherever it is given', (text, ms) => {
  expect([durationMs(text), parseDuration(text, 's')]).toEqual([ms, ms]);
});

test('a bare amount is read only where its unit is known', () => {
  expect([parseDuration('30', 's'), parseDuration(0.1, 's'), durationMs(30)]).toEqual([30_000, 100, 30]);
  for (const value of ['30', '', '-1s', '5 minutes', -1, NaN])
    expect(() => durationMs(value)).toThrow('not a duration');
});
