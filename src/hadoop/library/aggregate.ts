// `-reducer aggregate`. Keys and values are held as latin1 strings, one character to a byte, so no byte is altered.
import { MrError } from '../../base/errors.ts';
import { fitsLong, formatDouble, parseDouble, parseLong } from '../../formats/writables/java-numbers.ts';

export interface Accumulator {
  /** False for a value that is not a number where one is needed. */
  add(value: string, times: number): boolean;
  result(): string;
  /** Values that can stand for all those added. Absent where combining could change the result. */
  partials?(): Iterable<string>;
}

const LONG_STEP = 1n << 62n;

/** Exact at any size, where Hadoop wraps around. */
function longSum(): Accumulator {
  let small = 0;
  let large = 0n;
  return {
    add(value, times) {
      const term = /^-?\d{1,15}$/.test(value) ? Number(value) * times : NaN;
      if (Number.isSafeInteger(term) && Number.isSafeInteger(small + term)) {
        small += term;
        return true;
      }
      const long = parseLong(value);
      if (long !== undefined) large += long * BigInt(times);
      return long !== undefined;
    },
    result: () => String(large + BigInt(small)),
    *partials() {
      let total = large + BigInt(small);
      for (const step = total < 0 ? -LONG_STEP : LONG_STEP; !fitsLong(total); total -= step) yield String(step);
      yield String(total);
    },
  };
}

/** Adds in input order and is never combined, so that the rounding does not depend on the splits. */
function doubleSum(): Accumulator {
  let total = 0;
  return {
    add(value, times) {
      const number = parseDouble(value);
      if (number === undefined) return false;
      for (let left = times; left > 0; left--) total += number;
      return true;
    },
    result: () => formatDouble(total),
  };
}

function extreme<T>(parse: (value: string) => T | undefined, beats: (a: T, b: T) => boolean): Accumulator {
  let best: { rank: T; text: string } | undefined;
  return {
    add(value) {
      const rank = parse(value);
      if (rank === undefined) return false;
      if (!best || beats(rank, best.rank)) best = { rank, text: typeof rank === 'bigint' ? String(rank) : value };
      return true;
    },
    result: () => best!.text,
    partials: () => [best!.text],
  };
}

const decoded = (bytes: string): string => Buffer.from(bytes, 'latin1').toString();

function uniqueCount(): Accumulator {
  const seen = new Set<string>();
  return {
    add(value) {
      seen.add(value);
      return true;
    },
    result: () => String(seen.size),
    partials: () => seen,
  };
}

function histogram(): Accumulator {
  const totals = new Map<string, bigint>();
  return {
    add(value, times) {
      const tab = value.lastIndexOf('\t');
      const [item, count] = tab < 0 ? [value, 1n] : [value.slice(0, tab), parseLong(value.slice(tab + 1))];
      if (count !== undefined) totals.set(item, (totals.get(item) ?? 0n) + count * BigInt(times));
      return count !== undefined;
    },
    result() {
      const sorted = [...totals.values()].sort((a, b) => Number(a - b));
      const mean = Number(sorted.reduce((sum, total) => sum + total)) / sorted.length;
      const squares = sorted.reduce((sum, total) => sum + (Number(total) - mean) ** 2, 0);
      const spread = [mean, Math.sqrt(squares / sorted.length)].map(formatDouble);
      return [sorted.length, sorted[0], sorted[sorted.length >> 1], sorted.at(-1), ...spread].join('\t');
    },
    partials: () => Array.from(totals, ([item, total]) => `${item}\t${total}`),
  };
}

const TYPES: Readonly<Record<string, () => Accumulator>> = {
  LongValueSum: longSum,
  LongValueMax: () => extreme(parseLong, (a, b) => a > b),
  LongValueMin: () => extreme(parseLong, (a, b) => a < b),
  StringValueMax: () => extreme(decoded, (a, b) => a > b),
  StringValueMin: () => extreme(decoded, (a, b) => a < b),
  DoubleValueSum: doubleSum,
  UniqValueCount: uniqueCount,
  ValueHistogram: histogram,
};

const BY_LOWER_CASE = new Map(Object.entries(TYPES).map(([name, create]) => [name.toLowerCase(), create]));

const quoted = (bytes: string): string => JSON.stringify(decoded(bytes.slice(0, 200)));

/** The accumulator for a key `Type:id`. */
export function accumulatorFor(key: string): Accumulator {
  const create = BY_LOWER_CASE.get(key.slice(0, Math.max(0, key.indexOf(':'))).toLowerCase());
  if (create) return create();
  throw new MrError(
    'MR_AGGREGATE',
    `aggregate needs keys of the form Type:id, but got ${quoted(key)}. The types are ${Object.keys(TYPES).join(', ')}.`,
  );
}

export function badValue(key: string, value: string): MrError {
  return new MrError(
    'MR_AGGREGATE',
    `aggregate cannot read ${quoted(value)} as the kind of number that the key ${quoted(key)} needs.`,
  );
}
