// A part is compressed as one stream once its pieces are whole, so its bytes do not depend on how the work was cut.
import fs from 'node:fs';
import { type CodecName, compress } from '../../formats/codecs/codecs.ts';
import type { Piece } from '../tasks/protocol.ts';

async function* contentOf(pieces: readonly Piece[], signal: AbortSignal): AsyncGenerator<Buffer> {
  for (const { path } of pieces) yield* fs.createReadStream(path, { highWaterMark: 2 ** 19, signal });
}

export function compressedPieces(
  pieces: readonly Piece[],
  codec: CodecName,
  signal: AbortSignal,
): AsyncIterable<Buffer> {
  return compress(codec, contentOf(pieces, signal));
}

export async function writeCompressedPart(file: string, content: AsyncIterable<Buffer>): Promise<void> {
  const target = await fs.promises.open(file, 'w');
  try {
    await fs.promises.writeFile(target, content);
    await target.sync();
  } finally {
    await target.close();
  }
}
