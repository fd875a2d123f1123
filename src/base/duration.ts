/** Milliseconds, or text such as `30s`, `5m`, `2h` or `7d`. */
export type Duration = number | `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`;

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, min: 60_000, h: 3_600_000, d: 86_400_000 };
type Unit = keyof typeof UNIT_MS;

/** In milliseconds, or undefined if it is no duration. Any amount but 0 needs a unit, its own or `defaultUnit`. */
export function parseDuration(value: number | string, defaultUnit?: Unit): number | undefined {
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|min|h|d)?$/.exec(String(value).trim().toLowerCase());
  if (match === null) return undefined;
  const [amount, unit] = [Number(match[1]), (match[2] as Unit | undefined) ?? defaultUnit];
  if (unit !== undefined) return amount * UNIT_MS[unit];
  return amount === 0 ? 0 : undefined;
}

/** Reads a `Duration`, or throws. */
export function durationMs(value: number | string): number {
  const ms = typeof value === 'number' && value >= 0 ? value : parseDuration(value);
  if (ms === undefined) throw new Error(`"${value}" is not a duration such as 30s, 5m, 2h or 7d`);
  return ms;
}
