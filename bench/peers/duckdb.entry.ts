// Usage: duckdb.entry.js DIRECTORY SQL, where DIRECTORY has @duckdb/node-api installed.
import { createRequire } from 'node:module';

interface DuckDb {
  DuckDBInstance: {
    create(
      path: string,
      settings: Record<string, string>,
    ): Promise<{ connect(): Promise<{ run(sql: string): Promise<unknown> }> }>;
  };
}

const [home = '', sql = ''] = process.argv.slice(2);
const { DuckDBInstance } = createRequire(`${home}/`)('@duckdb/node-api') as DuckDb;
const instance = await DuckDBInstance.create(':memory:', { threads: '2', autoinstall_known_extensions: 'false' });
await (await instance.connect()).run(sql);
