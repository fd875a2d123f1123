import { UsageError } from '../errors.ts';
import type { TaskInput } from '../task/streams.ts';
import type { FileSplit } from './input-file.ts';
import type { ReaderScope } from './line-reader.ts';
import { textInput } from './text-input.ts';

export const FORMAT_NAMES = ['text', 'csv', 'jsonl'] as const;
export type FormatName = (typeof FORMAT_NAMES)[number];

/** How files become records. Plain data. */
export interface FileFormat {
  readonly name: FormatName;
  readonly encoding?: string;
}

export async function openFiles(
  splits: readonly FileSplit[],
  format: FileFormat,
  scope: ReaderScope,
): Promise<TaskInput> {
  if (format.name !== 'text' || format.encoding !== undefined) throw new UsageError('only UTF-8 text can be read.');
  return textInput(splits, scope);
}
