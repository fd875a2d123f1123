import { requirePackage } from '../../base/require-package.ts';
import { ByteReader } from '../../bytes/byte-reader.ts';
import { BitWriter, CHECKSUM_BITS, HEADER, MARK_BITS, findMark, foldChecksum, readBits } from './bzip2-bits.ts';

interface Encoder {
  compressBZ2(input: Uint8Array, level: number, workFactor: number): { error: number; output: Uint8Array };
  _free(pointer: number): void;
}

/** Always fits one 900,000-byte block, though the first stage of bzip2 can turn four bytes into five. */
const BLOCK_INPUT_BYTES = 719_000;

let library: Promise<{ encoder: Encoder }> | undefined;

function loadEncoder(): Promise<{ encoder: Encoder }> {
  const create = requirePackage<() => { then(ready: (m: Encoder) => void): void }>('libbzip2-wasm');
  // The library would take over the process's error handling.
  const events = ['uncaughtException', 'unhandledRejection'];
  const emitter: NodeJS.EventEmitter = process;
  const before = new Set(events.flatMap((event) => emitter.listeners(event)));
  const loading = create();
  for (const event of events) {
    for (const listener of emitter.listeners(event)) {
      if (!before.has(listener)) emitter.off(event, listener as () => void);
    }
  }
  // The module is a thenable that yields itself, so a promise must not be resolved with it directly.
  return new Promise((resolve) => loading.then((encoder) => resolve({ encoder })));
}

/** Appends one block, and gives its checksum. */
function writeBlock(encoder: Encoder, data: Buffer, writer: BitWriter): number {
  const { error, output } = encoder.compressBZ2(data, 9, 30);
  if (error !== 0) throw new Error(`bzip2 compression failed with code ${error}`);
  const start = HEADER.length * 8;
  writer.copy(output, start, findMark(output, output.length * 8 - MARK_BITS - CHECKSUM_BITS - 7));
  const checksum = readBits(output, start + MARK_BITS, CHECKSUM_BITS);
  encoder._free(output.byteOffset);
  return checksum;
}

/** One stream rather than one for each block, because some readers stop after the first. */
export async function* bzip2Stream(source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const { encoder } = await (library ??= loadEncoder());
  const input = new ByteReader(source);
  const writer = new BitWriter();
  let checksum = 0;
  writer.copy(HEADER, 0, HEADER.length * 8);
  try {
    while ((await input.fill(BLOCK_INPUT_BYTES)) || input.buffered.length > 0) {
      checksum = foldChecksum(checksum, writeBlock(encoder, input.take(BLOCK_INPUT_BYTES), writer));
      yield writer.drain();
    }
  } finally {
    await input.close();
  }
  writer.endStream(checksum);
  yield writer.drain();
}
