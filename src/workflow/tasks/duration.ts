/** Milliseconds, or text such as `30s`, `5m`, `2h` or `7d`. */
export type Duration = number | `${number}${'ms' | 's' | 'm' | 'h' | 'd'}`;

const UNIT_MS = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };

export function durationMs(value: number | string): number {
  if (typeof value === 'number' && value >= 0) return value;
  const match = /^(\d+(?:\.\d+)?) ?(ms|s|m|h|d)$/.exec(String(value).trim().toLowerCase());
  if (match === null) throw new Error(`"${value}" is not a duration such as 30s, 5m, 2h or 7d`);
  return Number(match[1]) * UNIT_MS[match[2] as keyof typeof UNIT_MS];
}
