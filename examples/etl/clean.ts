// The rules for repairing or rejecting one record.
import type { FileTarget } from 'mr-engine/workflow';

export type Countries = ReadonlyMap<string, string>;

export interface Request {
  country: string;
  status: number;
  bytes: number;
}

export interface Order {
  id: number;
  day: string;
  country: string;
  cents: number;
}

class Rejection extends Error {}

const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const NULL = /^(|-|null|none|n\/a)$/i;
const LOG_LINE = /^\S+ \S+ \S+ \[([^:\]]+):(\d\d):\d\d:\d\d \+0000\] "[^"]*" (\S+) (\S+) (\S+)$/;
const DATES = [
  /^(?<year>\d{4})[-/](?<month>\d\d?)[-/](?<day>\d\d?)(?:[T ][\d:]+Z?)?$/,
  /^(?<year>\d{4})(?<month>\d\d)(?<day>\d\d)$/,
  /^(?<day>\d\d?)\.(?<month>\d\d?)\.(?<year>\d{4})$/,
  /^(?<day>\d\d?)[-/ ](?<month>[a-z]{3})[a-z]*[-/ ](?<year>\d{4})$/i,
  /^(?<month>[a-z]{3})[a-z]* (?<day>\d\d?),? (?<year>\d{4})$/i,
];

/** The trimmed text, or undefined for any way of writing that there is none. */
function present(value: string | null | undefined): string | undefined {
  const text = value?.trim() ?? '';
  return NULL.test(text) ? undefined : text;
}

/** With slashes, either of the first two numbers may be the day. Only one above 12 settles it. */
function slashedDate(text: string): Record<string, string> | undefined {
  const [, first, second, year] = /^(\d\d?)\/(\d\d?)\/(\d{4})$/.exec(text) ?? [];
  if (first === undefined || second === undefined || year === undefined) return undefined;
  if (Number(first) > 12 || Number(first) === Number(second)) return { day: first, month: second, year };
  if (Number(second) > 12) return { day: second, month: first, year };
  throw new Rejection(`the date "${text}" could have its day or its month first`);
}

function isoDate(value: string | null | undefined): string {
  const text = present(value);
  if (text === undefined) throw new Rejection('it has no date');
  const {
    year,
    month = '',
    day,
  } = DATES.map((pattern) => pattern.exec(text)?.groups).find(Boolean) ?? slashedDate(text) ?? {};
  const monthIndex = /^\d/.test(month) ? Number(month) - 1 : MONTHS.indexOf(month.toLowerCase());
  const date = new Date(Date.UTC(Number(year), monthIndex, Number(day)));
  if (date.getUTCMonth() !== monthIndex) throw new Rejection(`"${text}" is not a date`);
  return date.toISOString().slice(0, 10);
}

/** Whole cents, so that sums are exact. */
function cents(value: string | null): number {
  const text = present(value);
  if (text === undefined) throw new Rejection('it has no amount');
  const [, whole, fraction = ''] = /^\$?(\d{1,9}|\d{1,3}(?:,\d{3}){1,2})(?:\.(\d\d?))?$/.exec(text) ?? [];
  if (whole === undefined) throw new Rejection(`the amount "${text}" is not a valid number`);
  return Number(whole.replaceAll(',', '') + fraction.padEnd(2, '0'));
}

function countryName(value: string | null | undefined, countries: Countries): string {
  const code = present(value)?.toUpperCase();
  const name = code === undefined ? 'Unknown' : countries.get(code);
  if (name === undefined) throw new Rejection(`the country code "${code}" is not in the lookup table`);
  return name;
}

/** From a line in the Common Log Format, with a country code added. */
export function cleanRequest(line: string, hour: string, countries: Countries): Request {
  const [, date, loggedHour, status = '', size, code] = LOG_LINE.exec(line.trim()) ?? [];
  if (date === undefined) throw new Rejection('it is not a whole log line');
  if (`${isoDate(date)}T${loggedHour}` !== hour) throw new Rejection('it belongs to another hour');
  if (!/^[1-5]\d\d$/.test(status)) throw new Rejection(`the status "${status}" is not a valid number`);
  const bytes = present(size) ?? '0';
  if (!/^\d+$/.test(bytes)) throw new Rejection(`the size "${bytes}" is not a valid number`);
  return { country: countryName(code, countries), status: Number(status), bytes: Number(bytes) };
}

/** Undefined for an order of another day. One whose day cannot be read is rejected on every day. */
export function cleanOrder(line: string, date: string, countries: Countries): Order | undefined {
  const row = JSON.parse(line) as { id: number } & Record<'ordered_on' | 'country' | 'amount', string | null>;
  const day = isoDate(row.ordered_on);
  return day === date
    ? { id: row.id, day, country: countryName(row.country, countries), cents: cents(row.amount) }
    : undefined;
}

/** Writes each line to `clean` as repaired, or to `rejects` with the reason. Resolves to the number rejected. */
export async function sortOut(
  lines: AsyncIterable<string>,
  repair: (line: string) => object | undefined,
  output: { clean: FileTarget; rejects: FileTarget },
): Promise<number> {
  const rejects: string[] = [];
  async function* repaired(): AsyncGenerator<string> {
    for await (const line of lines) {
      try {
        const record = line.trim() === '' ? undefined : repair(line);
        if (record !== undefined) yield JSON.stringify(record);
      } catch (error) {
        if (!(error instanceof Rejection)) throw error;
        rejects.push(JSON.stringify({ record: line, reason: error.message }));
      }
    }
  }
  await output.clean.writeLines(repaired());
  await output.rejects.writeLines(rejects);
  return rejects.length;
}
