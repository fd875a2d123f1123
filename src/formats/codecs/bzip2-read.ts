import Bzip2 from '@foxglove/wasm-bz2';
import { MrError, errorMessage } from '../../base/errors.ts';
import { ByteReader } from '../../bytes/byte-reader.ts';
import {
  BLOCK_MARK,
  BitWriter,
  CHECKSUM_BITS,
  END_MARK,
  HEADER,
  MARK_BITS,
  findMark,
  foldChecksum,
  readBits,
} from './bzip2-bits.ts';

export interface Bzip2Block {
  /** The byte of the compressed source in which the block's mark starts. */
  readonly offset: number;
  readonly data: Buffer;
}

/** A block holds 900,000 symbols of at most 20 bits. */
const MAX_BLOCK_BYTES = 2_400_000;
/** Room for an ordinary block's data, then for one of nothing but runs. */
const OUTPUT_SIZES = [2_000_000, 46_000_000];
/** A mark turns up inside a block once in 2^47 bits. Several in one block mean damage. */
const MAX_FALSE_MARKS = 4;

let library: Promise<Bzip2> | undefined;

const cutShort = (): MrError => new MrError('MR_INPUT', 'the bzip2 data is cut short');
const damaged = (offset: number): MrError => new MrError('MR_INPUT', `the bzip2 data is damaged near byte ${offset}`);

function decodeBlock(bzip2: Bzip2, bytes: Buffer, from: number, to: number): Buffer | undefined {
  const writer = new BitWriter();
  writer.copy(HEADER, 0, HEADER.length * 8);
  writer.copy(bytes, from, to);
  writer.endStream(readBits(bytes, from + MARK_BITS, CHECKSUM_BITS));
  const stream = writer.drain();
  for (const size of OUTPUT_SIZES) {
    try {
      const data = bzip2.decompress(stream, size);
      return Buffer.from(data.buffer, data.byteOffset, data.length);
    } catch (error) {
      if (!errorMessage(error).startsWith('BZ2')) throw error;
      if (!errorMessage(error).includes('OUTBUFF_FULL')) break;
    }
  }
  return undefined;
}

/** The first mark at or after bit `from` of what `input` has buffered, or -1 if the input ends first. */
async function nextMark(input: ByteReader, from: number): Promise<number> {
  for (;;) {
    const at = findMark(input.buffered, from);
    if (at >= 0) return at;
    const searched = input.buffered.length;
    if (searched > MAX_BLOCK_BYTES) throw damaged(input.position);
    await input.fill(searched + 256 * 1024);
    if (input.buffered.length === searched) return -1;
    from = Math.max(from, searched * 8 - MARK_BITS);
  }
}

/** Decodes the block at bit `at` of what `input` has buffered, and gives the bit at which it ends. */
async function readBlock(input: ByteReader, at: number): Promise<{ data: Buffer; end: number }> {
  const bzip2 = await (library ??= Bzip2.init());
  let end = at + MARK_BITS;
  for (let tries = 0; tries < MAX_FALSE_MARKS; tries++) {
    end = await nextMark(input, end + 1);
    if (end < 0 && tries === 0) throw cutShort();
    if (end < 0) break;
    const data = decodeBlock(bzip2, input.buffered, at, end);
    if (data) return { data, end };
  }
  throw damaged(input.position);
}

/** The blocks from bit `at` to the end of their stream. With no `checksum`, the stream's start was not seen. */
async function* restOfStream(input: ByteReader, at: number, checksum?: number): AsyncGenerator<Bzip2Block> {
  for (;;) {
    input.take(at >> 3);
    at &= 7;
    const fieldBytes = Math.ceil((at + MARK_BITS + CHECKSUM_BITS) / 8);
    if (!(await input.fill(fieldBytes))) throw cutShort();
    const mark = readBits(input.buffered, at, MARK_BITS);
    const stated = readBits(input.buffered, at + MARK_BITS, CHECKSUM_BITS);
    if (mark === END_MARK && stated === (checksum ?? stated)) return void input.take(fieldBytes);
    if (mark !== BLOCK_MARK) throw damaged(input.position);
    const { data, end } = await readBlock(input, at);
    yield { offset: input.position, data };
    if (checksum !== undefined) checksum = foldChecksum(checksum, stated);
    at = end;
  }
}

/** The blocks of joined bzip2 streams. With `midStream`, the source starts anywhere and its first block is sought. */
export async function* bzip2Blocks(source: AsyncIterable<Buffer>, midStream = false): AsyncGenerator<Bzip2Block> {
  const input = new ByteReader(source);
  try {
    if (midStream) {
      const first = await nextMark(input, 0);
      if (first < 0) return;
      yield* restOfStream(input, first);
    } else if (!(await input.fill(1))) {
      throw new MrError('MR_INPUT', 'the bzip2 data is empty: it lacks even a header');
    }
    while (await input.fill(1)) {
      await input.fill(HEADER.length);
      if (!/^BZh[1-9]/.test(input.buffered.toString('latin1', 0, HEADER.length))) throw damaged(input.position);
      yield* restOfStream(input, HEADER.length * 8, 0);
    }
  } finally {
    await input.close();
  }
}
