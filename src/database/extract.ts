import path from 'node:path';
import { MrError } from '../base/errors.ts';
import type { Increment, Increments } from '../workflow/store/increments.ts';
import { DirectoryTarget } from '../workflow/targets/directory.ts';
import { FileTarget } from '../workflow/targets/file.ts';
import { shortUri } from '../workflow/targets/target.ts';
import { currentTask } from '../workflow/tasks/current.ts';
import { digest } from '../workflow/tasks/identity.ts';
import { type Batch, type Connection, type Value, tableName } from './connection.ts';
import { formatOf } from './rows.ts';
import type { Server } from './server.ts';
import { type Sql, render } from './sql.ts';
import { type Mark, WatermarkedSource } from './watermark.ts';

export interface ExtractOptions {
  /** Give this or `query`. */
  readonly table?: string;
  readonly query?: string | Sql;
  readonly to: FileTarget | DirectoryTarget;
  /** By default JSON Lines for a `.jsonl` file, and otherwise CSV with a header. */
  readonly format?: 'csv' | 'jsonl';
  /**
   * A column that never goes down, such as an id: only rows past the last extract's are written. Extracts by one task
   * that have the same `name` share a watermark. For a table it defaults to the table's name.
   */
  readonly watermark?: string | { readonly column: string; readonly name: string };
}

function jsonLine(names: readonly string[], row: readonly Value[]): string {
  const json = (value: Value): string => JSON.stringify(typeof value === 'bigint' ? String(value) : value);
  return `{${row.map((value, index) => `${json(names[index]!)}:${json(value)}`).join(',')}}\n`;
}

async function writeBatches(batches: AsyncIterable<Batch>, { to, format }: ExtractOptions): Promise<number> {
  const chosen = format ?? (formatOf(to.uri) === 'jsonl' ? 'jsonl' : 'csv');
  const { tableLine } = await import('../formats/csv/csv-output.ts');
  let count = 0;
  async function* text(): AsyncGenerator<string> {
    let isFirst = true;
    for await (const { names, rows } of batches) {
      const repeated = names.find((name, index) => names.indexOf(name) !== index);
      if (repeated !== undefined) throw new Error(`the result has two columns named ${repeated}. Rename one with AS`);
      if (isFirst && chosen === 'csv') yield tableLine(names);
      isFirst = false;
      count += rows.length;
      yield rows.map((row) => (chosen === 'csv' ? tableLine(row) : jsonLine(names, row))).join('');
    }
  }
  if (to instanceof FileTarget) await to.write(text());
  else await to.stage((directory) => new FileTarget(path.join(directory, `part-00000.${chosen}`)).write(text()));
  return count;
}

function sourceOf(connection: Connection, { table, query }: ExtractOptions): string {
  return table === undefined ? `(${render(connection, query!)}\n)` : tableName(connection, table);
}

/** Rows that arrive below the last mark's floor belong to an earlier output, and only redoing that one finds them. */
async function refuseStragglers(source: WatermarkedSource, increments: Increments, stream: string): Promise<void> {
  let increment = increments.latest<Mark>(stream);
  if (!increment || (await source.countBetween(null, increment.mark.floor)) <= increment.mark.older) return;
  const lacks: string[] = [];
  while (increment) {
    const { uri, mark }: Increment<Mark> = increment;
    increment = increments.before<Mark>(stream, uri);
    const extra = (await source.countBetween(increment?.mark.floor, mark.floor)) - mark.band;
    if (extra > 0) lacks.unshift(`${shortUri(uri)} lacks ${extra}`);
  }
  if (lacks.length === 0) return;
  const advice = 'Run the task that wrote each with --force --downstream, then this one again.';
  throw new MrError('MR_WATERMARK', `rows have arrived far below the watermark: ${lacks.join(', ')}. ${advice}`);
}

async function extractIncrement(
  server: Server,
  options: ExtractOptions,
  watermark: ExtractOptions['watermark'] & {},
): Promise<number> {
  const task = currentTask.getStore();
  const { column, name } = typeof watermark === 'string' ? { column: watermark, name: options.table } : watermark;
  if (task === undefined) throw new MrError('MR_WATERMARK', 'only a running task can extract from a watermark.');
  if (name === undefined)
    throw new MrError('MR_WATERMARK', `a query's watermark needs a name: watermark: { column: '${column}', name: … }`);

  const { increments } = task.store;
  const stream = digest([task.name, server.uri, name, column]);
  await task.lock(`watermark:${stream}`);
  const { table, to } = options;
  const earlier = increments.of<Mark>(stream, to.uri)?.mark;
  const low = (earlier ? increments.before<Mark>(stream, to.uri) : increments.latest<Mark>(stream))?.mark;
  return server.use('read', async (connection) => {
    await connection.begin('read');
    const columns = (table === undefined ? undefined : await connection.columns(table)) ?? [];
    const keys = columns.filter(({ isKey }) => isKey).map((key) => key.name);
    const source = new WatermarkedSource(connection, sourceOf(connection, options), column, keys);
    if (!earlier) await refuseStragglers(source, increments, stream);
    const high = earlier ?? (await source.next(low));
    const [from, through] = [low, high].map((mark) => mark?.highest?.trim() ?? 'the start');
    task.log.line(`Extracting ${column} from ${from} to ${through}${earlier ? ', as this output did before' : ''}.`);
    const count = await writeBatches(source.rows(low, high, !earlier), options);
    // The mark moves only with the task's success. Until then the output counts as unfinished.
    task.onSuccess(() => increments.put(stream, to.uri, high));
    return count;
  });
}

/** Writes one snapshot of a table or query to a target, and resolves to the number of rows. */
export async function extract(server: Server, options: ExtractOptions): Promise<number> {
  const { table, query, to, watermark, format = 'csv' } = options;
  if ((table === undefined) === (query === undefined))
    throw new TypeError('an extract takes either "table" or "query"');
  if (!(to instanceof FileTarget || to instanceof DirectoryTarget))
    throw new TypeError('"to" must be a file or directory target');
  if (format !== 'csv' && format !== 'jsonl') throw new TypeError('the format of an extract is csv or jsonl');
  const whole = async (connection: Connection): Promise<number> => {
    await connection.begin('read');
    const sql = query === undefined ? `SELECT * FROM ${sourceOf(connection, options)}` : render(connection, query);
    return writeBatches(connection.stream(sql), options);
  };
  const count = await (watermark === undefined
    ? server.use('read', whole)
    : extractIncrement(server, options, watermark));
  currentTask.getStore()?.count('rows extracted', count);
  return count;
}
