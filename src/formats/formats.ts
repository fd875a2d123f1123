import { describe } from '../base/describe.ts';
import { UsageError } from '../base/errors.ts';
import type { TaskInput } from '../operator/streams.ts';
import { type CsvOptions, type CsvSettings, csv } from './csv/csv.ts';
import { encodingName } from './encoding.ts';
import type { Format, ReaderScope } from './format.ts';
import type { FileSplit } from './input-file.ts';
import { jsonl } from './jsonl/jsonl.ts';
import type { RecordOptions } from './record-options.ts';
import type { Rejects } from './rejects.ts';
import { sequence } from './sequence-file/sequence-file.ts';
import { text } from './text/text.ts';

const TABLE = { text, csv, jsonl, sequence };

export type InputFormatName = keyof typeof TABLE;
/** Of a format that can be written too. */
export type FormatName = {
  [Name in InputFormatName]: 'writer' extends keyof (typeof TABLE)[Name] ? Name : never;
}[InputFormatName];

/** How files become records. Plain data. */
export interface FileFormat extends CsvSettings, RecordOptions {
  readonly name: InputFormatName;
}

export const FORMATS: Readonly<Record<InputFormatName, Format<FileFormat>>> = TABLE;
export const FORMAT_NAMES = Object.keys(TABLE).filter(
  (name) => FORMATS[name as InputFormatName].writer,
) as readonly FormatName[];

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

/** Refuses an option of the run that none of the formats in use takes, since it would quietly do nothing. */
export function refuseUnusedOptions(options: FileFormat, used: readonly InputFormatName[]): void {
  const unused = CSV_OPTION_NAMES.find(
    (name) =>
      name !== 'encoding' &&
      options[name] !== undefined &&
      !used.some((format) => FORMATS[format].optionNames.includes(name)),
  );
  if (!unused) return;
  const [owner] = Object.entries(FORMATS).find(([, { optionNames }]) => optionNames.includes(unused))!;
  throw new UsageError(
    `${optionName(unused)} is for ${owner.toUpperCase()}, and the job reads none. Add --format ${owner}.`,
  );
}

export function openFiles(
  splits: readonly FileSplit[],
  format: FileFormat,
  scope: ReaderScope,
  rejects?: Rejects,
): Promise<TaskInput> {
  return FORMATS[format.name].read(splits, format, scope, rejects);
}
