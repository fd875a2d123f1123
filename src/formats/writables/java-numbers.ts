// Numbers as Java prints and parses them.

const LONG_LIMIT = 1n << 63n;

export function fitsLong(value: bigint): boolean {
  return value >= -LONG_LIMIT && value < LONG_LIMIT;
}

export function formatDouble(value: number): string {
  if (!Number.isFinite(value)) return String(value);
  if (value === 0) return Object.is(value, -0) ? '-0.0' : '0.0';
  const withPoint = (digits: string): string => (digits.includes('.') ? digits : `${digits}.0`);
  if (Math.abs(value) >= 1e-3 && Math.abs(value) < 1e7) return withPoint(String(value));
  const [digits, exponent] = value.toExponential().split('e');
  return `${withPoint(digits!)}E${Number(exponent)}`;
}

/** The fewest digits that identify a 32-bit float. */
export function formatFloat(value: number): string {
  for (let precision = 2; precision <= 9 && Number.isFinite(value) && value !== 0; precision++) {
    const rounded = Number(value.toPrecision(precision));
    if (Math.fround(rounded) === value) return formatDouble(rounded);
  }
  return formatDouble(value);
}

export function parseLong(text: string): bigint | undefined {
  if (!/^[+-]?\d+$/.test(text)) return undefined;
  const value = BigInt(text);
  return fitsLong(value) ? value : undefined;
}

export function parseDouble(text: string): number | undefined {
  const match = /^([+-]?)(?:(NaN|Infinity)|((?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?)[dDfF]?)$/.exec(text.trim());
  return match ? Number(match[1]! + (match[2] ?? match[3]!)) : undefined;
}
