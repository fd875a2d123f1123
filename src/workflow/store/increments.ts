import type { Sqlite } from './sqlite.ts';

/** For each stream of incremental extracts, the range of watermarks that went into each output. */
export class Increments {
  readonly #db: Sqlite;

  constructor(db: Sqlite) {
    this.#db = db;
  }

  of<Range>(stream: string, uri: string): Range | undefined {
    return this.#read('SELECT json FROM increments WHERE stream = ? AND uri = ?', stream, uri);
  }

  latest<Range>(stream: string): Range | undefined {
    return this.#read('SELECT json FROM increments WHERE stream = ? ORDER BY rowid DESC LIMIT 1', stream);
  }

  /** An output keeps the range that it was first given. */
  add(stream: string, uri: string, range: unknown): void {
    this.#db.run('INSERT OR IGNORE INTO increments VALUES (?, ?, ?)', stream, uri, JSON.stringify(range));
  }

  #read<Range>(sql: string, ...values: string[]): Range | undefined {
    const row = this.#db.get<{ json: string }>(sql, ...values);
    return row && (JSON.parse(row.json) as Range);
  }
}
