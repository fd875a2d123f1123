// Days and hours are ISO strings, such as 2018-08-27 and 2018-08-27T18: they sort, compare and go into paths as
// they are, and no time zone can shift them.
import { DateTime } from 'luxon';
import { DAY_MS, HOUR_MS } from '../../base/duration.ts';

/** A century of days, or a decade of hours. */
const MAX_RANGE_LENGTH = 100_000;

const DAY = String.raw`(?:(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})|(\d{4})(\d\d)(\d\d))`;
const DAY_PATTERN = new RegExp(String.raw`^${DAY}(?:[T ]00:00(?::00(?:\.0+)?)?Z?)?$`, 'i');
const HOUR_PATTERN = new RegExp(String.raw`^${DAY}[T ]?(\d\d)(?::00(?::00(?:\.0+)?)?)?Z?$`, 'i');
const YEAR_LAST = /^\d{1,2}[-/.]\d{1,2}[-/.]\d{2,4}\b/;

/** Days from `from` up to, but not including, `to`. */
export interface DateRange {
  readonly from: string;
  readonly to: string;
  readonly dates: readonly string[];
}

function parseMoment(value: unknown, pattern: RegExp, length: number, example: string): string {
  if (value instanceof Date && !Number.isNaN(value.getTime())) return value.toISOString().slice(0, length);
  const text = String(value).trim();
  const fields = pattern.exec(text)?.slice(1).filter(Boolean);
  if (fields === undefined) {
    const cause = YEAR_LAST.test(text) ? 'could have its day or its month first' : 'is not in the expected form';
    throw new Error(`"${text}" ${cause}; write it as ${example}`);
  }
  const [year, month, day, hour = 0] = fields.map(Number);
  const moment = DateTime.fromObject({ year, month, day, hour }, { zone: 'utc', locale: 'en-US' });
  if (!moment.isValid || hour > 23) throw new Error(`"${text}" is not on the calendar`);
  return moment.toJSDate().toISOString().slice(0, length);
}

export function parseDate(value: unknown): string {
  return parseMoment(value, DAY_PATTERN, 10, '2018-08-27');
}

export function parseHour(value: unknown): string {
  return parseMoment(value, HOUR_PATTERN, 13, '2018-08-27T18');
}

export function addDays(date: string, days: number): string {
  return parseDate(new Date(Date.parse(parseDate(date)) + days * DAY_MS));
}

export function addHours(hour: string, hours: number): string {
  return parseHour(new Date(Date.parse(`${parseHour(hour)}:00Z`) + hours * HOUR_MS));
}

function steps(from: number, to: number, stepMs: number, length: number): string[] {
  const count = (to - from) / stepMs;
  if (count > MAX_RANGE_LENGTH) throw new Error(`the range has ${count} steps, and the limit is ${MAX_RANGE_LENGTH}`);
  return Array.from({ length: count }, (_, index) => new Date(from + index * stepMs).toISOString().slice(0, length));
}

/** The end is left out. */
export function datesBetween(from: string, to: string): string[] {
  return steps(Date.parse(parseDate(from)), Date.parse(parseDate(to)), DAY_MS, 10);
}

/** The end is left out. */
export function hoursBetween(from: string, to: string): string[] {
  return steps(Date.parse(`${parseHour(from)}:00Z`), Date.parse(`${parseHour(to)}:00Z`), HOUR_MS, 13);
}

/** The 24 hours of a day. */
export function hoursOf(date: string): string[] {
  return hoursBetween(`${parseDate(date)}T00`, `${addDays(date, 1)}T00`);
}

const PERIODS = [
  [/^\d{4}$/, 'years'],
  [/^\d{4}-\d\d$/, 'months'],
  [/^\d{4}-W\d\d$/, 'weeks'],
] as const;

function rangeEnds(value: unknown): [from: string, to: string] {
  if (typeof value === 'object' && value !== null && 'from' in value && 'to' in value) {
    return [parseDate(value.from), parseDate(value.to)];
  }
  const text = value instanceof Date ? parseDate(value) : String(value).trim().toUpperCase();
  const ends = /^(.+?)\s*\.\.\s*(.+)$/.exec(text) ?? /^(\d{4}-\d\d-\d\d)[-/](\d{4}-\d\d-\d\d)$/.exec(text);
  if (ends) return [parseDate(ends[1]), parseDate(ends[2])];
  const unit = PERIODS.find(([pattern]) => pattern.test(text))?.[1];
  if (unit === undefined) return [parseDate(text), addDays(text, 1)];
  const start = DateTime.fromISO(text, { zone: 'utc', locale: 'en-US' });
  if (!start.isValid) throw new Error(`"${text}" is not on the calendar`);
  return [start.toISODate(), start.plus({ [unit]: 1 }).toISODate()];
}

/** From `A..B`, `{ from, to }`, a day, an ISO week, a month or a year. */
export function parseDateRange(value: unknown): DateRange {
  const [from, to] = rangeEnds(value);
  if (to <= from) throw new Error(`${from}..${to} has no days, since the end of a range is left out`);
  const range = { from, to, dates: Object.freeze(datesBetween(from, to)) };
  return Object.freeze(Object.defineProperty(range, 'toString', { value: () => `${from}..${to}` }));
}
