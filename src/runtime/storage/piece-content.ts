import { setImmediate as nextTurn } from 'node:timers/promises';
import { type CodecName, compress } from '../../formats/codecs/codecs.ts';
import { fileSystemOf } from '../../fs/filesystem.ts';
import type { SizedFile } from '../../fs/join-files.ts';
import { DamagedRunError } from '../../fs/growing-file.ts';

const CHUNK_BYTES = 2 ** 19;

async function* chunksOf(pieces: readonly SizedFile[], signal: AbortSignal, reused?: Buffer): AsyncGenerator<Buffer> {
  for (const { path, bytes } of pieces) {
    for (let offset = 0; offset < bytes; offset += CHUNK_BYTES) {
      // A local read does not yield, and a signal arrives only between turns.
      await nextTurn();
      signal.throwIfAborted();
      const length = Math.min(CHUNK_BYTES, bytes - offset);
      const chunk = reused?.subarray(0, length) ?? Buffer.allocUnsafe(length);
      if ((await fileSystemOf(path).read(path, offset, chunk)) < length) throw new DamagedRunError(path, 'is cut off');
      yield chunk;
    }
  }
}

/**
 * The pieces' bytes in chunks, each valid until the next is asked for. They are compressed as one stream, so the result
 * does not depend on how the work was cut.
 */
export function contentOf(pieces: readonly SizedFile[], signal: AbortSignal, codec?: CodecName): AsyncIterable<Buffer> {
  return codec ? compress(codec, chunksOf(pieces, signal)) : chunksOf(pieces, signal, Buffer.allocUnsafe(CHUNK_BYTES));
}
