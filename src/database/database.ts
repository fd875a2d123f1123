import type { TargetOptions } from '../workflow/targets/target.ts';
import type { Dialect, Value } from './connection.ts';
import { type ExtractOptions, extract } from './extract.ts';
import { Server } from './server.ts';
import { type Sql, render } from './sql.ts';
import { SourceTable, type TableOptions, TableTarget } from './table.ts';

/** A database, which is connected to only for the length of each call. */
export class Database {
  readonly dialect: Dialect;
  /** Without user or password. */
  readonly uri: string;
  readonly #server: Server;

  constructor(url: string) {
    this.#server = new Server(url);
    this.dialect = this.#server.dialect;
    this.uri = this.#server.uri;
  }

  /** The output of a task that loads rows. */
  table(name: string, options: TableOptions = {}): TableTarget {
    return new TableTarget(this.#server, name, options);
  }

  /** The output of an external task: a table that something else fills. */
  source(name: string, options: TargetOptions = {}): SourceTable {
    return new SourceTable(this.#server, name, options);
  }

  /** Writes a table or query to a file or directory. Resolves to the number of rows. */
  extract(options: ExtractOptions): Promise<number> {
    return extract(this.#server, options);
  }

  /** Reads a result that fits in memory. */
  query<Row = Record<string, Value>>(statement: string | Sql): Promise<Row[]> {
    return this.#server.use('read', async (connection) => {
      await connection.begin('read');
      const found: Row[] = [];
      for await (const { names, rows } of connection.stream(render(connection, statement))) {
        for (const row of rows) found.push(Object.fromEntries(names.map((name, index) => [name, row[index]])) as Row);
      }
      return found;
    });
  }

  /** Runs statements in one transaction. */
  execute(...statements: (string | Sql)[]): Promise<void> {
    return this.#server.use('write', async (connection) => {
      await connection.begin('write');
      for (const statement of statements) await connection.execute(render(connection, statement));
      await connection.execute('COMMIT');
    });
  }
}

/** From `postgres://…`, `mysql://…`, `mariadb://…` or `sqlite:PATH`. */
export function database(url: string): Database {
  return new Database(url);
}
