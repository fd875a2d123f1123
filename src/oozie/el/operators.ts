import { ElError, type Value, isMap, toBoolean, toDouble, toLong, toText } from './values.ts';

function isFloat(value: Value): boolean {
  return typeof value === 'number' || (typeof value === 'string' && /[.eE]/.test(value));
}

function arithmetic(
  onDoubles: (a: number, b: number) => number,
  onLongs: (a: bigint, b: bigint) => bigint,
): (a: Value, b: Value) => Value {
  return (a, b) => {
    if (a === null && b === null) return 0n;
    if (isFloat(a) || isFloat(b)) return onDoubles(toDouble(a), toDouble(b));
    return BigInt.asIntN(64, onLongs(toLong(a), toLong(b)));
  };
}

function remainder(a: bigint, b: bigint): bigint {
  if (b === 0n) throw new ElError('remainder of a division by zero');
  return a % b;
}

/** Both sides in one type. A string takes the type of a number beside it; two strings stay text. */
function inCommonType(a: Value, b: Value): [number, number] | [bigint, bigint] | [string, string] {
  if (typeof a === 'number' || typeof b === 'number') return [toDouble(a), toDouble(b)];
  if (typeof a === 'bigint' || typeof b === 'bigint') return [toLong(a), toLong(b)];
  return [toText(a), toText(b)];
}

function equal(a: Value, b: Value): boolean {
  if (a === null || b === null) return a === b;
  const isNumeric = [a, b].some((side) => typeof side === 'number' || typeof side === 'bigint');
  if (!isNumeric && (typeof a === 'boolean' || typeof b === 'boolean')) return toBoolean(a) === toBoolean(b);
  const [left, right] = inCommonType(a, b);
  return left === right;
}

function less(a: Value, b: Value): boolean {
  if (a === null || b === null) return false;
  const [left, right] = inCommonType(a, b);
  return left < right;
}

function lessOrEqual(a: Value, b: Value): boolean {
  if (a === null || b === null) return a === b;
  const [left, right] = inCommonType(a, b);
  return left <= right;
}

function index(base: Value, key: Value): Value {
  if (base === null || key === null) return null;
  if (!isMap(base)) throw new ElError(`'${toText(base)}' is not a map, so it has no "${toText(key)}"`);
  return base.get(toText(key)) ?? null;
}

/** The operators that evaluate all their operands. */
export const OPERATORS: Readonly<Record<string, (a: Value, b: Value) => Value>> = {
  '+': arithmetic(
    (a, b) => a + b,
    (a, b) => a + b,
  ),
  '-': arithmetic(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
  '*': arithmetic(
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  '%': arithmetic((a, b) => a % b, remainder),
  '/': (a, b) => (a === null && b === null ? 0n : toDouble(a) / toDouble(b)),
  '==': equal,
  '!=': (a, b) => !equal(a, b),
  '<': less,
  '>': (a, b) => less(b, a),
  '<=': lessOrEqual,
  '>=': (a, b) => lessOrEqual(b, a),
  '[]': index,
  '!': (a) => !toBoolean(a),
  neg: (a) => (isFloat(a) ? -toDouble(a) : BigInt.asIntN(64, -toLong(a))),
  empty: (a) => a === null || a === '' || (isMap(a) && a.size === 0),
};
