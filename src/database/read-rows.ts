// Turns files and objects into rows for a table. It knows the formats that jobs and extracts write.

import { pipeline } from 'node:stream';
import { inspect } from 'node:util';
import { parse as parseCsv } from 'csv-parse';
import { MrError, errorMessage } from '../base/errors.ts';
import { unguardFormula } from '../formats/csv/formula-guard.ts';
import { PathTarget, decodedChunks, linesOf } from '../workflow/targets/path-target.ts';
import { shortUri } from '../workflow/targets/target.ts';
import { type Shape, flatten } from '../workflow/tasks/shapes.ts';
import type { Cell } from './connection.ts';

export type RowFormat = 'text' | 'csv' | 'jsonl';
export type RowSource = Shape<PathTarget> | Iterable<object> | AsyncIterable<object>;

/** Leading fields that go by position, then fields that go by name. */
export interface Row {
  /** The file and line, for messages. */
  readonly place: string;
  readonly fields: readonly Cell[];
  readonly named: readonly (readonly [name: string, cell: Cell])[];
  /** Tab-separated text, which cannot tell a null from an empty string. */
  readonly untyped?: boolean;
}

/** What the reader must know of the table to tell a header from data. */
export interface Expectation {
  isColumn(name: string): boolean;
  /** Whether a text line with this many fields ends in a JSON object that holds several columns. */
  spreads(fieldCount: number): boolean;
}

const DELIMITERS = [',', ';', '\t', '|'];
/** An unclosed quote would otherwise take in the rest of the file. */
const MAX_RECORD_LENGTH = 64 * 2 ** 20;
/** Marks a numeral that JSON.parse would round. No JSON from elsewhere starts a string so. */
const EXACT = '\u0000mr-number:';
const JOB_PART = /\/part-\d+$/;
/** What a job's CSV header calls the fields that have no names of their own. */
const JOB_FIELD = /^(key|value)\d*$/;
const PATHS = { is: (value: unknown) => value instanceof PathTarget, expected: 'a file or directory target' };

export function rowError(place: string, problem: string): MrError {
  return new MrError('MR_ROW', `${place}: ${problem}`);
}

function parseExactJson(text: string): unknown {
  if (!/\d[\d.]{15}|\de[-+]?\d{3}/i.test(text)) return JSON.parse(text);
  const mark = (token: string): string => (token.startsWith('"') ? token : JSON.stringify(EXACT + token));
  return JSON.parse(text.replace(/"[^"\\]*(?:\\.[^"\\]*)*"|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?/gi, mark));
}

function cellOf(value: unknown): Cell {
  if (value === null || value === undefined) return null;
  if (typeof value === 'string') return value.startsWith(EXACT) ? value.slice(EXACT.length) : value;
  if (typeof value === 'number' || typeof value === 'bigint' || typeof value === 'boolean') return String(value);
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString('hex')}`;
  if (!Array.isArray(value) && !isRecord(value))
    throw new Error(`${inspect(value, { depth: 0 })} cannot be a column's value`);
  return JSON.stringify(value).replace(/"\\u0000mr-number:([^"]+)"/g, '$1');
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === '[object Object]';
}

function namedCells(record: Record<string, unknown>): Row['named'] {
  return Object.entries(record).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, cellOf(value)] as const],
  );
}

/** An array goes by position and an object by name. A job's `{ key, value }` is both, unless those are columns. */
function rowOf(place: string, value: unknown, expected: Expectation): Row {
  try {
    if (Array.isArray(value)) return { place, fields: value.map(cellOf), named: [] };
    if (!isRecord(value)) throw new Error(`a row must be an object or an array, not ${inspect(value)}`);
    const isPair =
      Object.keys(value).join() === 'key,value' && !(expected.isColumn('key') && expected.isColumn('value'));
    if (!isPair) return { place, fields: [], named: namedCells(value) };
    const keys = [value.key].flat().map(cellOf);
    if (isRecord(value.value) && expected.spreads(keys.length + 1))
      return { place, fields: keys, named: namedCells(value.value) };
    return { place, fields: [...keys, cellOf(value.value)], named: [] };
  } catch (error) {
    throw rowError(place, errorMessage(error));
  }
}

function jsonRow(place: string, line: string, expected: Expectation): Row {
  let value: unknown;
  try {
    value = parseExactJson(line);
  } catch (error) {
    throw rowError(place, `it is not JSON: ${errorMessage(error)}`);
  }
  return rowOf(place, value, expected);
}

function textRow(place: string, fields: string[], expected: Expectation): Row {
  const last = fields.at(-1)!;
  if (!last.startsWith('{') || !expected.spreads(fields.length)) return { place, fields, named: [], untyped: true };
  const rest = jsonRow(place, last, expected);
  return { ...rest, fields: [...fields.slice(0, -1), ...rest.fields], untyped: fields.length > 1 };
}

async function* lineRows(file: string, format: 'text' | 'jsonl', expected: Expectation): AsyncGenerator<Row> {
  const name = shortUri(file);
  let header: string[] | undefined;
  let number = 0;
  let isFirst = true;
  for await (const line of linesOf(file)) {
    const place = `${name}, line ${++number}`;
    if (line.trim() === '') continue;
    const fields = format === 'text' ? line.split('\t') : [];
    if (format === 'jsonl') yield jsonRow(place, line, expected);
    // A job writes no header, so in its parts a line that looks like one is data.
    else if (isFirst && !JOB_PART.test(file) && fields.every((field) => expected.isColumn(field))) header = fields;
    else
      yield header ? { ...headed(place, header, fields, expected), untyped: true } : textRow(place, fields, expected);
    isFirst = false;
  }
}

function headed(place: string, header: readonly string[], cells: readonly Cell[], expected: Expectation): Row {
  if (cells.length !== header.length)
    throw rowError(place, `it has ${cells.length} fields, and the header has ${header.length}`);
  const fields: Cell[] = [];
  const named: [string, Cell][] = [];
  for (const [index, name] of header.entries()) {
    if (name === '' && !cells[index]) continue;
    if (!expected.isColumn(name) && JOB_FIELD.test(name)) fields.push(cells[index]!);
    else named.push([name, cells[index]!]);
  }
  return { place, fields, named };
}

/** The delimiter under which the header names most columns, and whether the file puts a space after it. */
async function csvStyleOf(file: string, expected: Expectation): Promise<{ delimiter: string; ltrim: boolean }> {
  for await (const line of linesOf(file)) {
    if (!/[^\s,;|]/.test(line)) continue;
    const known = DELIMITERS.map(
      (d) => line.split(d).filter((name) => JOB_FIELD.test(name) || expected.isColumn(name.replaceAll('"', ''))).length,
    );
    const delimiter = DELIMITERS[known.indexOf(Math.max(...known))]!;
    if (Math.max(...known) > 0) return { delimiter, ltrim: delimiter !== '\t' && line.includes(`${delimiter} `) };
    const problem = `it starts with ${JSON.stringify(line.slice(0, 80))}, which names no column of the table`;
    throw rowError(shortUri(file), `${problem}. The first line must be the header; "rename" maps other names`);
  }
  // Taking a failed export for no rows would make `replace` wipe the old ones.
  throw rowError(shortUri(file), 'it is empty, without even a header');
}

/** Unquoted, nothing and `\N` are both nulls. The second is undefined here, so that it cannot make a row blank. */
function csvCell(text: string, isQuoted: boolean): Cell | undefined {
  if (!isQuoted && text === '') return null;
  return !isQuoted && text === '\\N' ? undefined : unguardFormula(text);
}

async function* csvRows(file: string, expected: Expectation): AsyncGenerator<Row> {
  const name = shortUri(file);
  const parser = parseCsv({
    ...(await csvStyleOf(file, expected)),
    record_delimiter: ['\r\n', '\n', '\r'],
    relax_column_count: true,
    max_record_size: MAX_RECORD_LENGTH,
    info: true,

    cast: (value, { quoting }) => csvCell(value, quoting),
  });
  const records = pipeline(decodedChunks(file), parser, () => {}) as AsyncIterable<{
    record: (Cell | undefined)[];
    info: { lines: number };
  }>;
  let header: string[] | undefined;
  for await (const { record, info } of records) {
    // A line of nothing but delimiters is how a spreadsheet saves an empty row.
    if (record.every((cell) => cell === null)) continue;
    if (record.length === 1 && header?.length !== 1 && record[0]?.trim() === '') continue;
    const cells = record.map((cell) => cell ?? null);
    if (header === undefined) header = cells.map((cell) => cell ?? '');
    else yield headed(`${name}, line ${info.lines}`, header, cells, expected);
  }
}

export function formatOf(file: string): RowFormat {
  return /\.csv$/i.test(file) ? 'csv' : /\.(jsonl|ndjson)$/i.test(file) ? 'jsonl' : 'text';
}

/** A job's parts have no extension, so their first line tells which of its formats it wrote. */
async function formatOfPart(file: string): Promise<RowFormat> {
  for await (const line of linesOf(file)) {
    if (line.includes('\t')) break;
    return /^key1?(,|$)/.test(line) ? 'csv' : line.startsWith('{"key":') ? 'jsonl' : 'text';
  }
  return 'text';
}

async function* fileRows(file: string, format: RowFormat, expected: Expectation): AsyncGenerator<Row> {
  try {
    yield* format === 'csv' ? csvRows(file, expected) : lineRows(file, format, expected);
  } catch (error) {
    throw error instanceof MrError ? error : rowError(shortUri(file), errorMessage(error));
  }
}

function isTargets(source: RowSource): boolean {
  if (Array.isArray(source)) return source.flat(Infinity).some(PATHS.is);
  return (
    typeof source !== 'object' || source === null || !(Symbol.iterator in source || Symbol.asyncIterator in source)
  );
}

export async function* readRows(
  source: RowSource,
  format: RowFormat | undefined,
  expected: Expectation,
): AsyncGenerator<Row> {
  if (!source) throw new TypeError('there is nothing to load: give it targets or an iterable of rows');
  if (isTargets(source)) {
    for (const file of flatten(source, PATHS).flatMap((target) => target.files())) {
      yield* fileRows(file, format ?? (JOB_PART.test(file) ? await formatOfPart(file) : formatOf(file)), expected);
    }
    return;
  }
  let number = 0;
  for await (const value of source as AsyncIterable<object>) yield rowOf(`row ${++number}`, value, expected);
}
