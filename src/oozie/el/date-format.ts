// Java's SimpleDateFormat, in UTC and the US locale.
import { DAY_MS } from '../../base/duration.ts';
import { ElError } from './values.ts';

const MONTHS = 'January February March April May June July August September October November December'.split(' ');
const WEEKDAYS = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(' ');

type Field = (date: Date, width: number) => string | number;

const named = (name: string, width: number): string => (width >= 4 ? name : name.slice(0, 3));
const dayOfYear = (date: Date): number => Math.floor((+date - Date.UTC(date.getUTCFullYear(), 0)) / DAY_MS) + 1;
/** Week 1 holds 1 January, so a week belongs to the year of its Saturday. */
const saturdayOf = (date: Date): Date => new Date(+date + (6 - date.getUTCDay()) * DAY_MS);
const year: Field = (date, width) => (width === 2 ? date.getUTCFullYear() % 100 : date.getUTCFullYear());
const month: Field = (date, width) => (width < 3 ? date.getUTCMonth() + 1 : named(MONTHS[date.getUTCMonth()]!, width));

const FIELDS: Readonly<Record<string, Field>> = {
  G: () => 'AD',
  y: year,
  Y: (date, width) => year(saturdayOf(date), width),
  M: month,
  L: month,
  w: (date) => Math.ceil(dayOfYear(saturdayOf(date)) / 7),
  W: (date) => Math.ceil((date.getUTCDate() + 6 - date.getUTCDay()) / 7),
  D: dayOfYear,
  d: (date) => date.getUTCDate(),
  F: (date) => Math.ceil(date.getUTCDate() / 7),
  E: (date, width) => named(WEEKDAYS[date.getUTCDay()]!, width),
  u: (date) => date.getUTCDay() || 7,
  a: (date) => (date.getUTCHours() < 12 ? 'AM' : 'PM'),
  H: (date) => date.getUTCHours(),
  k: (date) => date.getUTCHours() || 24,
  K: (date) => date.getUTCHours() % 12,
  h: (date) => date.getUTCHours() % 12 || 12,
  m: (date) => date.getUTCMinutes(),
  s: (date) => date.getUTCSeconds(),
  S: (date) => date.getUTCMilliseconds(),
  z: (_, width) => (width >= 4 ? 'Coordinated Universal Time' : 'UTC'),
  Z: () => '+0000',
  X: () => 'Z',
};

export function formatDate(time: number, pattern: string): string {
  const date = new Date(time);
  return pattern.replaceAll(/''|'((?:[^']|'')+)'|'|([a-zA-Z])\2*/g, (run: string, quoted?: string, letter?: string) => {
    if (run === "''") return "'";
    if (quoted !== undefined) return quoted.replaceAll("''", "'");
    const field = letter && FIELDS[letter];
    if (!field) {
      throw new ElError(`the date pattern "${pattern}" has a stray ${run}`, { hint: "put plain text in quotes: 'T'" });
    }
    const value = field(date, run.length);
    return typeof value === 'number' ? String(value).padStart(run.length, '0') : value;
  });
}
