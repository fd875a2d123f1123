// The options for Hadoop's other input formats, as `mr run` and the API spell them. hadoop-formats.ts reads them.
import { describe } from '../base/describe.ts';
import { MrError, UsageError } from '../base/errors.ts';
import type { FileSplit, InputFile } from './input-file.ts';
import { rangesOfLines } from './lines/line-ranges.ts';

export interface RecordOptions {
  /** What ends a record of text, in place of a line ending. */
  readonly recordDelimiter?: string;
  /** With `recordEnd`: a record runs from this mark to the end of that one, and the text between records is skipped. */
  readonly recordBegin?: string;
  readonly recordEnd?: string;
  /** Gives each map task this many lines. */
  readonly linesPerTask?: number;
}

export const RECORD_OPTION_NAMES = ['recordDelimiter', 'recordBegin', 'recordEnd', 'linesPerTask'] as const;

const MAX_TASKS = 200_000;

const spelled = (name: string): string =>
  `${name} (--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)})`;

/** Those of `options` that are set, once they are known to suit each other, the format and the encoding. */
export function checkRecordOptions(
  options: RecordOptions & { readonly encoding?: string },
  format: string,
): RecordOptions {
  const given = RECORD_OPTION_NAMES.filter((name) => options[name] !== undefined);
  for (const name of given) {
    const value = options[name];
    const isCount = name === 'linesPerTask';
    if (isCount ? !(Number.isInteger(value) && Number(value) > 0) : typeof value !== 'string' || value === '') {
      throw new UsageError(
        `${spelled(name)} must be ${isCount ? 'a whole number from 1' : 'some text'}, not ${describe(value)}.`,
      );
    }
    if (format !== 'text' || options.encoding !== undefined)
      throw new UsageError(`${spelled(name)} is only for UTF-8 text.`);
  }
  const marks = given.filter((name) => name === 'recordBegin' || name === 'recordEnd').length;
  if (marks === 1) throw new UsageError(`${spelled('recordBegin')} and ${spelled('recordEnd')} go together.`);
  if (given.length > Math.max(1, marks))
    throw new UsageError(`${given.map(spelled).join(' and ')} cannot all be used.`);
  return Object.fromEntries(given.map((name) => [name, options[name]]));
}

/** The splits of each task, for `linesPerTask`. */
export function splitsOfLines(files: readonly InputFile[], lines: number): FileSplit[][] {
  const tasks: FileSplit[][] = [];
  for (const file of files) {
    if (file.codec) {
      throw new MrError(
        'MR_INPUT',
        `the input ${file.name} is compressed, so ${spelled('linesPerTask')} cannot cut it.`,
      );
    }
    for (const [start, length] of file.splittable ? rangesOfLines(file, lines, 'lf') : [[0, file.size] as const]) {
      if (tasks.push([{ file, start, length }]) <= MAX_TASKS) continue;
      throw new UsageError(`the job has over ${MAX_TASKS} tasks. Raise ${spelled('linesPerTask')}.`);
    }
  }
  return tasks;
}
