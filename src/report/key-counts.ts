import type { KeyCount, KeyCounts } from './figures.ts';

/** Well over what is shown, so that a key which is heavy in the job is on nearly every task's list. */
export const KEYS_KEPT = 64;

export const NO_KEYS: KeyCounts = { keys: [], floor: 0 };

export function heaviest(keys: Iterable<KeyCount>): KeyCount[] {
  return [...keys].sort((a, b) => b.records - a.records || (a.key < b.key ? -1 : 1));
}

/** The counts of two sets of records together. A key that one list lacks may have had up to its floor there. */
export function addKeyCounts(a: KeyCounts, b: KeyCounts): KeyCounts {
  const sums = new Map(a.keys.map((one) => [one.key, { ...one, uncounted: one.uncounted + b.floor }]));
  for (const { key, records, uncounted } of b.keys) {
    const known = sums.get(key);
    sums.set(key, {
      key,
      records: records + (known?.records ?? 0),
      uncounted: uncounted + (known ? known.uncounted - b.floor : a.floor),
    });
  }
  const keys = heaviest(sums.values());
  const dropped = keys.splice(KEYS_KEPT).map(({ records, uncounted }) => records + uncounted);
  return { keys, floor: Math.max(a.floor + b.floor, ...dropped) };
}

/** Keeps the heaviest of distinct keys. A caller names a key only if it has more records than `floor`. */
export class TopKeys {
  floor = 0;
  private keys: KeyCount[] = [];

  add(key: string, records: number): void {
    if (this.keys.push({ key, records, uncounted: 0 }) >= 2 * KEYS_KEPT) this.trim();
  }

  counts(): KeyCounts {
    this.trim();
    return { keys: this.keys, floor: this.floor };
  }

  private trim(): void {
    this.keys = heaviest(this.keys);
    this.floor = this.keys.splice(KEYS_KEPT)[0]?.records ?? this.floor;
  }
}
