import { UsageError } from '../base/errors.ts';
import { checkOptions, optionName } from '../base/options.ts';
import type { TaskInput } from '../operator/streams.ts';
import { CSV_OPTIONS, type CsvOptions, type CsvSettings } from './csv/csv-options.ts';
import { csv } from './csv/csv.ts';
import { TEXT_OPTIONS } from './encoding.ts';
import type { Format, ReaderScope } from './format.ts';
import type { FileSplit } from './input-file.ts';
import { jsonl } from './jsonl/jsonl.ts';
import { RECORD_OPTIONS, type RecordOptions, checkRecordOptions } from './record-options.ts';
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

export const FORMAT_OPTIONS = { ...TEXT_OPTIONS, ...CSV_OPTIONS, ...RECORD_OPTIONS };

/** Those of `options` that say how to read files and are set, checked and in their standard form. */
export function checkFormatOptions(
  options: CsvOptions & RecordOptions,
  format: InputFormatName,
): CsvOptions & RecordOptions {
  const checked = checkOptions(FORMAT_OPTIONS, options);
  checkRecordOptions(checked, format);
  return checked;
}

/** Refuses an option of the run that none of the formats in use takes, since it would quietly do nothing. */
export function refuseUnusedOptions(options: FileFormat, used: readonly InputFormatName[]): void {
  const unused = (Object.keys(CSV_OPTIONS) as (keyof CsvOptions)[]).find(
    (name) => options[name] !== undefined && !used.some((format) => FORMATS[format].optionNames.includes(name)),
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
