/** Milliseconds, or text such as `30s`, `5m`, `2h` or `7d`. */
export type Duration = number | `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`;

export const MINUTE_MS = 60_000;
export const HOUR_MS = 60 * MINUTE_MS;
export const DAY_MS = 24 * HOUR_MS;
/** Node fires a longer timer at once. */
export const LONGEST_TIMER_MS = 2 ** 31 - 1;

const UNIT_MS = { ms: 1, s: 1000, m: MINUTE_MS, min: MINUTE_MS, h: HOUR_MS, d: DAY_MS };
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
