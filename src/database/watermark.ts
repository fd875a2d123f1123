// Incremental extracts. A mark tells which rows had been extracted when it was made. Each output holds the rows that
// its own mark covers and the one before does not, so that writing it again gives the same rows.
import { createHash } from 'node:crypto';
import { MrError } from '../base/errors.ts';
import type { Batch, Connection, Value } from './connection.ts';
import { literal } from './sql.ts';

/** Transactions commit out of order, so a mark remembers this many of the newest rows one by one. */
const RECENT_ROWS = 1000;

/** It covers every row below its floor, and from there up those that it lists. Values are SQL; null is the start. */
export interface Mark {
  readonly highest: string | null;
  readonly floor: string | null;
  /** Digests of the rows from the floor up, by their value in the column. */
  recent: Record<string, string[]>;
  /** How many rows were below the floor. */
  readonly older: number;
  /** How many of those were not below the previous floor, when the output was last written. */
  band: number;
}

type Membership = (value: string, digest: string) => boolean;

function digestOf(values: readonly Value[]): string {
  const text = JSON.stringify(values.map((value) => (value === null ? null : String(value))));
  return createHash('sha256').update(text).digest('base64url').slice(0, 11);
}

/** Adds one to a count, and returns what it was. */
function bump(counts: Map<string, number>, key: string): number {
  const count = counts.get(key) ?? 0;
  counts.set(key, count + 1);
  return count;
}

/** A table or subquery, and its column that never goes down. */
export class WatermarkedSource {
  readonly #connection: Connection;
  readonly #from: string;
  readonly #name: string;
  readonly #column: string;
  readonly #keys: readonly string[];

  /** Rows are told apart by the columns in `keys`, or without any by all their values. */
  constructor(connection: Connection, from: string, column: string, keys: readonly string[]) {
    this.#connection = connection;
    this.#from = `${from} AS mr_source`;
    this.#name = column;
    // Qualified, since SQLite takes an unknown name in quotes for a string.
    this.#column = `mr_source.${connection.identifier(column)}`;
    this.#keys = keys;
  }

  /** The mark for a new output. Reading its rows completes it. */
  async next(low: Mark | undefined): Promise<Mark> {
    const column = this.#column;
    const nulls = await this.#scalar('count(*)', `${column} IS NULL`);
    if (nulls !== 0) {
      throw new MrError(
        'MR_WATERMARK',
        `the watermark column ${this.#name} is null in ${nulls} rows, which no extract would ever include.`,
      );
    }
    const spelled = (value: Value): string | null => (value === null ? null : literal(this.#connection, value));
    const highest = spelled(await this.#scalar(`max(${column})`, this.#atLeast(low?.highest))) ?? low?.highest ?? null;
    const oldestRecent = `${this.#atLeast(low?.floor)} ORDER BY ${column} DESC LIMIT 1 OFFSET ${RECENT_ROWS - 1}`;
    const floor = spelled(await this.#scalar(column, oldestRecent)) ?? low?.floor ?? null;
    return { highest, floor, recent: {}, older: await this.countBetween(null, floor), band: 0 };
  }

  /** How many rows lie from one floor up to, but not at, another. */
  async countBetween(low: string | null | undefined, high: string | null): Promise<number> {
    if (high === null) return 0;
    return Number(await this.#scalar('count(*)', `${this.#atLeast(low)} AND ${this.#column} < ${high}`));
  }

  /** The rows that `high` covers and `low` does not. A new mark comes to cover all that are there. */
  async *rows(low: Mark | undefined, high: Mark, isNew: boolean): AsyncGenerator<Batch> {
    const column = this.#column;
    high.band = await this.countBetween(low?.floor, high.floor);
    const isInLow = await this.#membership(low);
    const isInHigh = isNew ? () => true : await this.#membership(high);
    const recent = Object.create(null) as Mark['recent'];
    const flag = (test: string): string => `CASE WHEN ${test} THEN 1 ELSE 0 END`;
    const sql = `SELECT mr_source.*, ${column} AS mr_value, ${flag(this.#atMost(low?.highest))} AS mr_low,
      ${flag(this.#atLeast(high.floor))} AS mr_recent FROM ${this.#from}
      WHERE ${this.#atLeast(low?.floor)} AND ${this.#atMost(high.highest)} ORDER BY ${column}`;
    for await (const { names, rows } of this.#connection.stream(sql)) {
      const keys = this.#keys.map((key) => names.indexOf(key));
      const kept = rows.filter((row) => {
        const [value, mayBeInLow, isRecent] = row.splice(-3);
        if (!mayBeInLow && !isRecent) return true;
        const [text, digest] = [String(value), digestOf(keys.length > 0 ? keys.map((index) => row[index]!) : row)];
        if (isNew && isRecent) (recent[text] ??= []).push(digest);
        const isCovered = !isRecent || isInHigh(text, digest);
        return !isInLow(text, digest) && isCovered;
      });
      yield { names: names.slice(0, -3), rows: kept };
    }
    if (isNew) high.recent = recent;
  }

  /** Tells, once for each row from a mark's floor up, whether it was there when the mark was made. */
  async #membership(mark: Mark | undefined): Promise<Membership> {
    if (mark === undefined) return () => false;
    const listed = new Map<string, number>();
    for (const [value, digests] of Object.entries(mark.recent))
      for (const digest of digests) bump(listed, digest + value);
    const unjoined = this.#keys.length > 0 ? new Set() : await this.#unjoinedValues(mark);
    const met = new Map<string, number>();
    return (value, digest) => {
      const count = listed.get(digest + value);
      return unjoined.has(value) || (count !== undefined && bump(met, digest + value) < count);
    };
  }

  /** Without a key an edited row looks new, so rows that none has joined at their value count as the same rows. */
  async #unjoinedValues({ floor, highest, recent }: Mark): Promise<Set<string>> {
    const counts = new Map<string, number>();
    const sql = `SELECT ${this.#column} FROM ${this.#from} WHERE ${this.#atLeast(floor)} AND ${this.#atMost(highest)}`;
    for await (const { rows } of this.#connection.stream(sql)) for (const [value] of rows) bump(counts, String(value));
    return new Set(Object.keys(recent).filter((value) => (counts.get(value) ?? 0) <= recent[value]!.length));
  }

  #atLeast(value: string | null | undefined): string {
    return value ? `${this.#column} >= ${value}` : '1 = 1';
  }

  #atMost(value: string | null | undefined): string {
    return value ? `${this.#column} <= ${value}` : '1 = 0';
  }

  async #scalar(expression: string, where: string): Promise<Value> {
    const { rows } = await this.#connection.query(`SELECT ${expression} FROM ${this.#from} WHERE ${where}`);
    return rows[0]?.[0] ?? null;
  }
}
