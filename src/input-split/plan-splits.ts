import { UsageError } from '../base/errors.ts';
import type { FileSplit, InputFile } from '../formats/input-file.ts';

const MAX_SPLIT_BYTES = 128 * 2 ** 20;
const MAX_TASKS = 200_000;
/** Opening a file costs about as much as reading this many bytes. */
const FILE_OVERHEAD_BYTES = 512;
const TYPICAL_COMPRESSION = 4;

/** About how many bytes of records a file holds. */
export function weightOf({ size, codec }: InputFile): number {
  return codec ? size * TYPICAL_COMPRESSION : size;
}

/** The largest splits that give every worker the same number: large ones combine better and make fewer runs. */
export function chooseSplitBytes(totalBytes: number, workers: number, minBytes: number): number {
  const tasks = workers * Math.max(1, Math.ceil(totalBytes / workers / MAX_SPLIT_BYTES));
  return Math.max(minBytes, Math.ceil(totalBytes / tasks));
}

export function packedWeight(files: readonly InputFile[]): number {
  return files.reduce((total, file) => total + weightOf(file) + FILE_OVERHEAD_BYTES, 0);
}

/** Cuts files into the splits of tasks, in order. With `pack`, a task may read several files. */
export function planSplits(files: readonly InputFile[], splitBytes: number, pack: boolean): FileSplit[][] {
  const tasks: FileSplit[][] = [];
  let room = 0;
  const add = (split: FileSplit, weight: number): void => {
    if (room <= 0) {
      if (tasks.push([]) > MAX_TASKS) throw new UsageError(`the job has over ${MAX_TASKS} tasks. Raise --split-size.`);
      room = splitBytes;
    }
    tasks.at(-1)!.push(split);
    room -= weight;
  };
  for (const file of files) {
    if (!pack) room = 0;
    if (!file.splittable) {
      if (weightOf(file) > 2 * room) room = 0;
      add({ file, start: 0, length: file.size }, weightOf(file));
    }
    const evenBytes = Math.ceil(file.size / Math.ceil(file.size / splitBytes));
    for (let start = 0, length = 0; file.splittable && start < file.size; start += length) {
      length = Math.min(file.size - start, pack ? (room > 0 ? room : splitBytes) : evenBytes);
      add({ file, start, length }, pack ? length : splitBytes);
    }
    room -= FILE_OVERHEAD_BYTES;
  }
  return tasks;
}
