import { MrError } from '../base/errors.ts';
import type { PathTarget } from '../workflow/targets/path-target.ts';
import type { Shape } from '../workflow/tasks/shapes.ts';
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

export function rowError(place: string, problem: string): MrError {
  return new MrError('MR_ROW', `${place}: ${problem}`);
}

export function formatOf(file: string): RowFormat {
  return /\.csv$/i.test(file) ? 'csv' : /\.(jsonl|ndjson)$/i.test(file) ? 'jsonl' : 'text';
}
