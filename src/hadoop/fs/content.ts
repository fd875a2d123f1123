import path from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { chunksOfFile } from '../../formats/byte-source.ts';
import type { Content } from '../../fs/entries.ts';
import { fileSystemOf } from '../../fs/filesystem.ts';
import { makeDirectory, readStream } from './local-disk.ts';
import type { Item, Place } from './places.ts';

const [MIN_CHUNK_BYTES, MAX_CHUNK_BYTES] = [2 ** 12, 2 ** 20];

export async function* contentOf({ local, kind, size }: Item, start = 0): AsyncGenerator<Buffer> {
  if (kind === 'stream') return yield* readStream(local);
  for await (const chunk of chunksOfFile(local, start, Math.min(size + MIN_CHUNK_BYTES, MAX_CHUNK_BYTES))) {
    yield chunk;
    // A local read blocks, so a long file would keep timers and signals waiting.
    if (chunk.length === MAX_CHUNK_BYTES) await setImmediate();
  }
}

/** The file appears whole or not at all. Like Hadoop's, it does not wait for the disk. */
export function createFile({ local }: Place, content: Content): Promise<void> {
  makeDirectory(path.dirname(local));
  return fileSystemOf(local).create(local, content, { isDurable: false });
}
