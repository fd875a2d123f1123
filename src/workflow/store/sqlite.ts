import Libsql from 'libsql';
import { errorCode } from '../../base/errors.ts';

/** libsql aborts the process on a boolean, so only these are ever bound. */
export type SqlValue = string | number | null;

const BUSY_TIMEOUT_MS = 60_000;

export function isBusy(error: unknown): boolean {
  return errorCode(error)?.startsWith('SQLITE_BUSY') ?? false;
}

/** A connection that prepares each statement once and waits for other writers. */
export class Sqlite {
  readonly #db: Libsql.Database;
  readonly #statements = new Map<string, Libsql.Statement>();
  #inTransaction = false;

  constructor(file: string) {
    this.#db = new Libsql(file);
    this.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`);
  }

  exec(sql: string): void {
    this.#db.exec(sql);
  }

  run(sql: string, ...values: SqlValue[]): { changes: number; id: number } {
    const { changes, lastInsertRowid } = this.#statement(sql).run(values);
    return { changes, id: Number(lastInsertRowid) };
  }

  get<Row>(sql: string, ...values: SqlValue[]): Row | undefined {
    // After `all`, libsql's `get` on the same statement ignores its values. The space makes it another statement.
    const found = this.#statement(` ${sql}`).get(values) as { _metadata: unknown } | undefined;
    if (found === undefined) return undefined;
    const { _metadata, ...row } = found;
    return row as Row;
  }

  all<Row>(sql: string, ...values: SqlValue[]): Row[] {
    return this.#statement(sql).all(values) as Row[];
  }

  /** Runs synchronous work with the write lock held, all or nothing. An inner call joins the outer one. */
  transaction<T>(work: () => T): T {
    if (this.#inTransaction) return work();
    this.exec('BEGIN IMMEDIATE');
    this.#inTransaction = true;
    try {
      const result = work();
      this.exec('COMMIT');
      return result;
    } catch (error) {
      if (this.#db.inTransaction) this.exec('ROLLBACK');
      throw error;
    } finally {
      this.#inTransaction = false;
    }
  }

  close(): void {
    this.#statements.clear();
    this.#db.close();
  }

  #statement(sql: string): Libsql.Statement {
    let statement = this.#statements.get(sql);
    if (statement === undefined) this.#statements.set(sql, (statement = this.#db.prepare(sql)));
    return statement;
  }
}
