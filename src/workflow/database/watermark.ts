// Incremental extracts. Each output gets the rows past the previous output's mark, and keeps that range for good, so
// that writing it again gives the same rows.
import { createHash } from 'node:crypto';
import { MrError } from '../../errors.ts';
import type { Batch, Connection, Value } from './connection.ts';
import { literal } from './sql.ts';

/** The highest value extracted, as SQL, and digests of the rows that had it: more may come with the same value. */
interface Mark {
  readonly value: string;
  readonly rows: string[];
}

export interface Increment {
  readonly low: Mark | null;
  readonly high: Mark | null;
}

function rowDigest(row: readonly Value[]): string {
  const text = JSON.stringify(row.map((value) => (value === null ? null : String(value))));
  return createHash('sha256').update(text).digest('base64url').slice(0, 16);
}

/** A table or subquery, and its column that never goes down. */
export class WatermarkedSource {
  readonly #connection: Connection;
  readonly #from: string;
  readonly #name: string;
  readonly #column: string;

  constructor(connection: Connection, from: string, column: string) {
    this.#connection = connection;
    this.#from = `${from} AS mr_source`;
    this.#name = column;
    // Qualified, since SQLite takes an unknown name in quotes for a string.
    this.#column = `mr_source.${connection.identifier(column)}`;
  }

  /** The range for a new output. Reading its rows fills in those of its high mark. */
  async next(low: Mark | null): Promise<Increment> {
    const nulls = await this.#scalar('count(*)', `${this.#column} IS NULL`);
    if (nulls !== 0) {
      throw new MrError(
        'MR_WATERMARK',
        `the watermark column ${this.#name} is null in ${nulls} rows, which no extract would ever include.`,
      );
    }
    const highest = await this.#scalar(`max(${this.#column})`, low ? `${this.#column} >= ${low.value}` : '1 = 1');
    return { low, high: highest === null ? low : { value: literal(this.#connection, highest), rows: [] } };
  }

  async *rows({ low, high }: Increment, isNew: boolean): AsyncGenerator<Batch> {
    const column = this.#column;
    const wasExtractedBefore = await this.#membership(low);
    const wasInRange = isNew ? undefined : await this.#membership(high);
    const isAt = (mark: Mark | null): string => (mark ? `CASE WHEN ${column} = ${mark.value} THEN 1 ELSE 0 END` : '0');
    const range = [high ? `${column} <= ${high.value}` : '1 = 0', ...(low ? [`${column} >= ${low.value}`] : [])];
    const sql = `SELECT mr_source.*, ${isAt(low)} AS mr_low, ${isAt(high)} AS mr_high FROM ${this.#from}
      WHERE ${range.join(' AND ')} ORDER BY ${column}`;
    for await (const { names, rows } of this.#connection.stream(sql)) {
      const kept = rows.filter((row) => {
        const [atLow, atHigh] = row.splice(-2);
        if (atHigh && isNew) high!.rows.push(rowDigest(row));
        const inRange = !atHigh || isNew || wasInRange!(row);
        return !(atLow && wasExtractedBefore(row)) && inRange;
      });
      yield { names: names.slice(0, -2), rows: kept };
    }
  }

  /** Tells, once for each row at a mark's value, whether it was there when the mark was made. */
  async #membership(mark: Mark | null): Promise<(row: readonly Value[]) => boolean> {
    if (mark === null) return () => false;
    // If none has joined them they are the same rows, even if some have been edited since.
    if (Number(await this.#scalar('count(*)', `${this.#column} = ${mark.value}`)) <= mark.rows.length)
      return () => true;
    const counts = new Map<string, number>();
    for (const digest of mark.rows) counts.set(digest, (counts.get(digest) ?? 0) + 1);
    return (row) => {
      const digest = rowDigest(row);
      const count = counts.get(digest) ?? 0;
      counts.set(digest, count - 1);
      return count > 0;
    };
  }

  async #scalar(expression: string, where: string): Promise<Value> {
    return (await this.#connection.query(`SELECT ${expression} FROM ${this.#from} WHERE ${where}`)).rows[0]![0]!;
  }
}
