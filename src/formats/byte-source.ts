import fs from 'node:fs';
import { type CodecName, decompress } from './codecs/codecs.ts';
import { MrError } from '../base/errors.ts';
import { isUtf16, utf16ToUtf8 } from './encoding.ts';
import { type InputFile, changedInput, openUnchanged, unreadable } from './input-file.ts';

const COMPRESSED_CHUNK_BYTES = 128 * 1024;

/** The content of an input file. */
export interface ByteSource {
  /** Reads at least one byte into the start of `into`, or none at the end. */
  read(into: Buffer): number | Promise<number>;
  close(): void | Promise<void>;
}

/**
 * Reads synchronously: a task has its thread to itself. The file is opened for each read, since a thread that is ended
 * would leave it open for good.
 */
class PlainSource implements ByteSource {
  private readonly file: InputFile;
  private readonly onRead: (bytes: number) => void;
  private position: number;

  constructor(file: InputFile, position: number, onRead: (bytes: number) => void) {
    this.file = file;
    this.position = position;
    this.onRead = onRead;
  }

  read(into: Buffer): number {
    const wanted = Math.min(into.length, this.file.size - this.position);
    if (wanted <= 0) return 0;
    const descriptor = openUnchanged(this.file);
    let length: number;
    try {
      length = fs.readSync(descriptor, into, 0, wanted, this.position);
    } catch (error) {
      throw unreadable(this.file.name, error);
    } finally {
      fs.closeSync(descriptor);
    }
    if (length === 0) throw changedInput(this.file, 'shrank');
    this.position += length;
    this.onRead(length);
    return length;
  }

  close(): void {}
}

export async function* chunksOf(
  source: ByteSource,
  chunkBytes: number = COMPRESSED_CHUNK_BYTES,
): AsyncGenerator<Buffer> {
  for (;;) {
    const chunk = Buffer.allocUnsafe(chunkBytes);
    const length = await source.read(chunk);
    if (length === 0) return;
    yield chunk.subarray(0, length);
  }
}

/** A source of the chunks that `transform` makes of another. */
export function transformedSource(
  source: ByteSource,
  transform: (chunks: AsyncIterable<Buffer>) => AsyncGenerator<Buffer>,
): ByteSource {
  const chunks = transform(chunksOf(source));
  let rest: Buffer = Buffer.alloc(0);
  return {
    async read(into) {
      while (rest.length === 0) {
        const next = await chunks.next();
        if (next.done) return 0;
        rest = next.value;
      }
      const length = rest.copy(into);
      rest = rest.subarray(length);
      return length;
    },
    async close() {
      await chunks.return(undefined);
      await source.close();
    },
  };
}

async function* decompressFile(name: string, codec: CodecName, chunks: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    yield* decompress(codec, chunks);
  } catch (error) {
    if (!(error instanceof MrError) || error.code !== 'MR_INPUT') throw error;
    throw new MrError('MR_INPUT', `the input ${name} cannot be read: ${error.message}.`, { cause: error });
  }
}

/** A compressed file must be read from 0. `onRead` hears of bytes taken from the disk. */
export function openBytes(file: InputFile, position: number, onRead: (bytes: number) => void = () => {}): ByteSource {
  const plain = new PlainSource(file, position, onRead);
  const { codec } = file;
  return codec ? transformedSource(plain, (chunks) => decompressFile(file.name, codec, chunks)) : plain;
}

/** Like `openBytes`, but UTF-16, which must also be read from 0, arrives as UTF-8. */
export function openText(
  file: InputFile,
  encoding: string | undefined,
  position: number,
  onRead?: (bytes: number) => void,
): ByteSource {
  const source = openBytes(file, position, onRead);
  return isUtf16(encoding) ? transformedSource(source, (chunks) => utf16ToUtf8(file.name, encoding!, chunks)) : source;
}
