import { fitsLong, formatDouble } from '../../formats/writables/java-numbers.ts';

/** A value of the expression language. A bigint is Java's `long`, and a number its `double`. */
export type Value = null | boolean | bigint | number | string | ReadonlyMap<string, Value>;

/** An expression is malformed or cannot be evaluated. */
export class ElError extends Error {
  override name = 'ElError';
  readonly hint: string | undefined;
  /** The piece of the expression to point at. */
  readonly near: string | undefined;

  constructor(message: string, { hint, near }: { hint?: string; near?: string } = {}) {
    super(message);
    this.hint = hint;
    this.near = near;
  }
}

const INTEGER = /^[-+]?\d+$/;
const FLOAT = /^[-+]?(?:NaN|Infinity|(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?)$/;

export function isMap(value: Value): value is ReadonlyMap<string, Value> {
  return typeof value === 'object' && value !== null;
}

function cannotUse(value: Value, as: string): ElError {
  return new ElError(`${typeof value === 'string' ? `'${value}'` : toText(value)} is not ${as}`);
}

export function toText(value: Value): string {
  if (value === null) return '';
  if (typeof value === 'number') return formatDouble(value);
  if (isMap(value)) return `{${[...value].map(([key, item]) => `${key}=${toText(item)}`).join(', ')}}`;
  return String(value);
}

export function toBoolean(value: Value): boolean {
  if (value === null || typeof value === 'boolean') return value === true;
  if (typeof value === 'string') return value.toLowerCase() === 'true';
  throw cannotUse(value, 'true or false');
}

export function toDouble(value: Value): number {
  if (value === null || value === '') return 0;
  if (typeof value === 'number' || typeof value === 'bigint') return Number(value);
  if (typeof value === 'string' && FLOAT.test(value.trim())) return Number(value);
  throw cannotUse(value, 'a number');
}

export function toLong(value: Value): bigint {
  if (value === null || value === '') return 0n;
  if (typeof value === 'bigint') return value;
  if (typeof value !== 'string' || !INTEGER.test(value)) throw cannotUse(value, 'an integer');
  const long = BigInt(value);
  if (!fitsLong(long)) throw cannotUse(value, 'an integer of 64 bits');
  return long;
}

/** An integer argument of a function. A float is truncated. */
export function toInt(value: Value): number {
  const int = typeof value === 'number' ? Math.trunc(value) : Number(toLong(value));
  if (!(Math.abs(int) <= 2 ** 31)) throw cannotUse(value, 'an integer of 32 bits');
  return int + 0;
}
