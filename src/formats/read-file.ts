// A whole file outside a task, through the readers that jobs use.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { MrError } from '../base/errors.ts';
import { uniqueName } from '../base/owner.ts';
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
  if ((await fileSystemOf(location).stat(location))?.kind === 'stream') return yield* readCopy(location, name, format);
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

/** The readers go back and forth in a file, which a pipe does not allow. */
async function* readCopy(location: string, name: string, format: FileFormat): AsyncGenerator<Records> {
  const copy = path.join(os.tmpdir(), uniqueName('mr-pipe'));
  try {
    await fs.promises.writeFile(copy, fs.createReadStream(location), { flag: 'wx', mode: 0o600 });
    yield* readRecords(copy, name, format);
  } finally {
    fs.rmSync(copy, { force: true });
  }
}

/** Without their endings. */
export async function* readLines(location: string, name: string): AsyncGenerator<string> {
  for await (const { items } of readRecords(location, name, { name: 'text' })) yield* items as readonly string[];
}
