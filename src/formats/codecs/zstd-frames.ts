import { MrError } from '../../base/errors.ts';
import { ByteReader } from '../../bytes/byte-reader.ts';

const FRAME_MAGIC = 0xfd2fb528;
const SKIPPABLE_MAGIC = 0x184d2a5;
const RUN_LENGTH_BLOCK = 1;

async function need(input: ByteReader, length: number): Promise<Buffer> {
  const bytes = await input.read(length);
  if (!bytes) throw new MrError('MR_INPUT', 'the zstd data is cut short');
  return bytes;
}

/** The bytes between a frame's descriptor and its first block (RFC 8878, 3.1.1.1). */
function headerLength(descriptor: number): number {
  const singleSegment = (descriptor >> 5) & 1;
  return 1 - singleSegment + [0, 1, 2, 4][descriptor & 3]! + [singleSegment, 2, 4, 8][descriptor >> 6]!;
}

/** Passes on the data frames of a zstd stream. Node's decoder takes a frame that is cut short for a whole one. */
export async function* wholeZstdFrames(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const input = new ByteReader(source);
  try {
    while (await input.fill(1)) {
      const magic = await need(input, 4);
      if (magic.readUInt32LE() >>> 4 === SKIPPABLE_MAGIC) {
        for (let left = (await need(input, 4)).readUInt32LE(); left > 0;) {
          left -= (await need(input, Math.min(left, 1 << 16))).length;
        }
        continue;
      }
      if (magic.readUInt32LE() !== FRAME_MAGIC) {
        throw new MrError('MR_INPUT', `the zstd data is damaged (no frame starts at byte ${input.position - 4})`);
      }
      const descriptor = await need(input, 1);
      yield Buffer.concat([magic, descriptor, await need(input, headerLength(descriptor[0]!))]);
      for (let last = false; !last;) {
        const header = await need(input, 3);
        const bits = header.readUIntLE(0, 3);
        last = (bits & 1) === 1;
        const length = ((bits >> 1) & 3) === RUN_LENGTH_BLOCK ? 1 : bits >> 3;
        const checksumLength = last ? descriptor[0]! & 4 : 0;
        yield Buffer.concat([header, await need(input, length + checksumLength)]);
      }
    }
  } finally {
    await input.close();
  }
}
