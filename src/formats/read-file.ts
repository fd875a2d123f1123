// A whole file outside a task, through the readers that jobs use.
import { MrError } from '../base/errors.ts';
import { Heap } from '../bytes/heap.ts';
import { fileSystemOf } from '../fs/filesystem.ts';
import { Pulse } from '../operator/pulse.ts';
import type { Records } from '../operator/streams.ts';
import { type FileFormat, openFiles } from './formats.ts';
import { InputFault, probeFile } from './input-file.ts';

const MAX_RECORD_BYTES = 256 * 2 ** 20;

/** Kept for the next file, since a heap costs more to make than a small file does to read. */
let idleHeap: Heap | undefined;

/** `name` is for messages. */
export async function* readRecords(location: string, name: string, format: FileFormat): AsyncGenerator<Records> {
  if ((await fileSystemOf(location).stat(location))?.kind === 'stream') {
    throw new MrError('MR_INPUT', `${name} is a pipe or a device. Copy its content to a file first.`);
  }
  const file = await probeFile(location, name);
  const heap = idleHeap ?? new Heap();
  idleHeap = undefined;
  try {
    const scope = { heap, pulse: new Pulse(), maxRecordBytes: MAX_RECORD_BYTES };
    yield* (await openFiles([{ file, start: 0, length: file.size }], format, scope)).records();
  } catch (error) {
    throw error instanceof InputFault ? new MrError(error.code, `${error.fault}.`) : error;
  } finally {
    heap.reset();
    idleHeap = heap;
  }
}

/** Without their endings. */
export async function* readLines(location: string, name: string): AsyncGenerator<string> {
  for await (const { items } of readRecords(location, name, { name: 'text' })) yield* items as readonly string[];
}
