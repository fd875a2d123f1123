import { sort } from 'fast-sort';
import type { KeyRange, RunFile } from './run-file.ts';

/**
 * Up to `count` ranges of about equal bytes that together cover every key. A bound is a prefix of some group's key,
 * so no group lies on both sides of one.
 */
export function chooseKeyRanges(runs: readonly RunFile[], count: number): KeyRange[] {
  const weighted = runs.flatMap(({ samples, bytes }) =>
    samples.map(({ key }) => ({ key, bytes: bytes / samples.length })),
  );
  const share = weighted.reduce((total, { bytes }) => total + bytes, 0) / count;
  const bounds = new Set<string>();
  let before = 0;
  let next = 1;
  for (const { key, bytes } of count > 1 ? sort(weighted).asc('key') : []) {
    for (; next < count && before >= next * share; next++) bounds.add(key);
    before += bytes;
  }
  const starts = [undefined, ...bounds];
  return starts.map((from, index) => ({ from, to: starts[index + 1] }));
}
