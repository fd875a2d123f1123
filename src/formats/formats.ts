import { describe } from '../base/describe.ts';
import { UsageError } from '../base/errors.ts';
import type { TaskInput } from '../operator/streams.ts';
import { encodingName } from './encoding.ts';
import { FileInput, type FormatReader } from './file-input.ts';
import type { FileSplit, InputFile } from './input-file.ts';
import { LineReader, type ReaderScope } from './line-reader.ts';
import { type RecordOptions, isHadoopFormat } from './record-options.ts';
import type { RecordParser } from './record-parser.ts';
import type { Rejects } from './rejects.ts';

export const FORMAT_NAMES = ['text', 'csv', 'jsonl'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

export type InputFormatName = FormatName | 'sequence';

export interface TextOptions {
  /** Such as `latin1`, `gbk` or `utf-16`. By default UTF-8. */
  readonly encoding?: string;
}

export interface CsvOptions extends TextOptions {
  /** One character. By default whichever of `,`, tab, `;` and `|` the file's first lines show. */
  readonly delimiter?: string;
  /** How many lines to pass over at the top of each file, such as a title. */
  readonly skipLines?: number;
  /** The names of the columns, for files that have no header. */
  readonly columns?: readonly string[];
  /** `false` if `"` is a character like any other. */
  readonly quotes?: boolean;
  /** Whether spaces around fields are dropped. By default they are if one follows each delimiter. */
  readonly trim?: boolean;
}

/** How files become records. Plain data. */
export interface FileFormat extends CsvOptions, RecordOptions {
  readonly name: InputFormatName;
  /** Of several CSV files, the one whose header the others' are compared with. */
  readonly firstFile?: InputFile;
}

/** As the API and the command line spell it. */
export function optionName(name: string): string {
  return `${name} (--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)})`;
}

function wanted<T>(name: string, what: string, value: T, isRight: boolean): T {
  if (isRight) return value;
  throw new UsageError(`${optionName(name)} must be ${what}, not ${describe(value)}.`);
}

const OPTION_CHECKS: { readonly [Name in keyof CsvOptions]-?: (value: CsvOptions[Name] & {}) => CsvOptions[Name] } = {
  encoding: encodingName,
  delimiter(value) {
    const delimiter = /^(tab|\\t)$/i.test(value) ? '\t' : value;
    const isRight = typeof delimiter === 'string' && /^[^"\r\n\x80-\uffff]$/.test(delimiter);
    return wanted('delimiter', 'one ASCII character such as ";", or "tab"', delimiter, isRight);
  },
  skipLines: (value) => wanted('skipLines', 'a whole number', value, Number.isInteger(value) && value >= 0),
  columns(value) {
    const isList = Array.isArray(value) && value.length > 0 && value.every((name) => typeof name === 'string');
    return [...wanted('columns', 'a list of different names', value, isList && new Set(value).size === value.length)];
  },
  quotes: (value) => wanted('quotes', 'true or false', value, typeof value === 'boolean'),
  trim: (value) => wanted('trim', 'true or false', value, typeof value === 'boolean'),
};

export const CSV_OPTION_NAMES = Object.keys(OPTION_CHECKS) as readonly (keyof CsvOptions)[];

/** Those of `options` that say how to read files and are set, checked and in their standard form. */
export function checkFormatOptions(options: CsvOptions): CsvOptions {
  const given = CSV_OPTION_NAMES.filter((name) => options[name] !== undefined);
  return Object.fromEntries(given.map((name) => [name, OPTION_CHECKS[name](options[name] as never)]));
}

/** For a job that reads no CSV, in which they would quietly do nothing. */
export function refuseCsvOptions(format: FileFormat): void {
  const name = CSV_OPTION_NAMES.find((name) => name !== 'encoding' && format[name] !== undefined);
  if (name) throw new UsageError(`${optionName(name)} is for CSV, and the job reads none. Add --format csv.`);
}

class TextLines implements RecordParser {
  fault = undefined;

  parse(text: string, start: number, end: number): string {
    return text.slice(start, end);
  }
}

async function formatReader(format: FileFormat, scope: ReaderScope): Promise<FormatReader> {
  if (format.name === 'csv') return (await import('./csv/csv-format.ts')).csvFormat(format, scope);
  const reader = new LineReader(scope, 'auto', format.encoding);
  const parser = format.name === 'text' ? new TextLines() : new (await import('./jsonl/json-lines.ts')).JsonLines();
  return { reader, parserFor: () => parser, takesAnyLine: format.name === 'text' };
}

export async function openFiles(
  splits: readonly FileSplit[],
  format: FileFormat,
  scope: ReaderScope,
  rejects?: Rejects,
): Promise<TaskInput> {
  if (isHadoopFormat(format)) return (await import('./hadoop-formats.ts')).openHadoopFormat(splits, format, scope);
  return new FileInput(splits, await formatReader(format, scope), format.encoding, rejects);
}
