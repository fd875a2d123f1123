// When a TypeScript schedule is due.
import { Cron } from 'croner';
import { DateTime } from 'luxon';
import { MINUTE_MS } from '../base/duration.ts';
import { errorMessage } from '../base/errors.ts';
import { type Period, Series, type Zone, fromWallClock, startOf } from './triggers/calendar.ts';

/** The nominal times from `start` until `end`. `now` is when the schedule was first run. */
export type Timetable = (start: number | undefined, now: number, end: number) => Iterable<number>;

const UNITS: readonly (readonly [names: RegExp, period: Period])[] = [
  [/^(s|secs?|seconds?)$/, { amount: 1 / 60, unit: 'minute' }],
  [/^(m|mins?|minutes?)$/, { amount: 1, unit: 'minute' }],
  [/^(h|hours?)$/, { amount: 60, unit: 'minute' }],
  [/^(d|days?)$/, { amount: 1, unit: 'day' }],
  [/^(w|weeks?)$/, { amount: 1, unit: 'week' }],
  [/^(mo|months?)$/, { amount: 1, unit: 'month' }],
];

/** A `Date`, or ISO text that is read in `zone` unless it has an offset. */
export function parseInstant(value: Date | string, zone: Zone): number {
  const text = value instanceof Date ? value.toJSON() : String(value).trim().replace(' ', 'T');
  const parsed = DateTime.fromISO(text ?? '', { zone: 'utc' });
  if (!parsed.isValid || !/^\d{4}-\d\d-\d\d/.test(text)) {
    throw new Error(`"${String(value)}" is not a time such as 2021-03-04 or 2021-03-04T06:30`);
  }
  return /T.*[-+Z]/i.test(text) ? parsed.toMillis() : fromWallClock(parsed.toMillis(), zone);
}

export function periodic(every: string, zone: Zone): Timetable {
  const [, count = '1', name = ''] = /^(\d+)?\s*([a-z]+)$/i.exec(String(every).trim()) ?? [];
  // `1M` could be a minute or a month.
  const base = name === 'M' ? undefined : UNITS.find(([names]) => names.test(name.toLowerCase()))?.[1];
  if (!base || Number(count) === 0) throw new Error(`"${every}" is not a period such as 15m, 6h, 1d, 1w or 1mo`);
  const { unit } = base;
  const period = { amount: base.amount * Number(count), unit };
  const nextRoundTime = (now: number): number => {
    if (unit !== 'minute') return startOf(unit, now, zone, 1);
    const today = new Series(startOf('day', now, zone), period, zone);
    return today.at(today.ceiling(now));
  };
  return (start, now, end) => new Series(start ?? nextRoundTime(now), period, zone).until(end);
}

/** Unix cron, matched on the zone's wall clock. */
export function cronTimetable(pattern: string, zone: Zone): Timetable {
  const fields = String(pattern).trim().split(/\s+/);
  if (fields.length !== 5 && !fields[0]!.startsWith('@')) {
    throw new Error(`"${pattern}" is not five cron fields: minute, hour, day of the month, month, day of the week`);
  }
  const place = /^(GMT|UTC)/i.test(zone.name) ? { utcOffset: zone.offsetMs(0) / MINUTE_MS } : { timezone: zone.name };
  let cron: Cron;
  try {
    cron = new Cron(fields.join(' '), { ...place, sloppyRanges: true });
  } catch (error) {
    throw new Error(`"${pattern}" is not valid cron: ${errorMessage(error).replace('CronPattern: ', '')}`, {
      cause: error,
    });
  }
  if (cron.nextRun() === null) throw new Error(`the cron pattern "${pattern}" matches no day`);
  return function* (start, now, end) {
    for (let next = cron.nextRun(new Date((start ?? now) - 1)); next && +next < end; next = cron.nextRun(next))
      yield +next;
  };
}
