// -cat, -text, -head and -tail.
import fs from 'node:fs';
import { setTimeout } from 'node:timers/promises';
import { ByteReader } from '../../bytes/byte-reader.ts';
import { SNIFF_BYTES, codecOfName, decompress, sniffCompression } from '../../formats/codecs/codecs.ts';
import { errorCode, errorMessage } from '../../base/errors.ts';
import { isSequenceFile, readSequenceFile, readSequenceHeader } from '../../formats/sequence-file/container.ts';
import { IS_DIRECTORY, type Item, NOT_FOUND, type Session, type ShellCommand, itemAt, pathError } from './session.ts';

const KILOBYTE = 1024;
const [TAB, NEWLINE] = [Buffer.from('\t'), Buffer.from('\n')];

function contentOf(item: Item, range: { start?: number; end?: number } = {}): AsyncIterable<Buffer> {
  if (item.stats.isDirectory()) throw pathError(item, IS_DIRECTORY);
  return fs.createReadStream(item.local, { ...range, highWaterMark: 1 << 20 });
}

async function send(session: Session, content: AsyncIterable<Buffer>): Promise<number> {
  let sent = 0;
  for await (const chunk of content) {
    await session.write(chunk);
    sent += chunk.length;
  }
  return sent;
}

async function* sequenceAsText(file: string): AsyncGenerator<Buffer> {
  const header = await readSequenceHeader(file);
  for await (const pairs of readSequenceFile(file, header)) {
    yield Buffer.concat(
      pairs.flatMap(([key, value]) => [header.key.show(key), TAB, header.value.show(value), NEWLINE]),
    );
  }
}

async function* textOf(item: Item): AsyncGenerator<Buffer> {
  const start = new ByteReader(contentOf(item, { end: SNIFF_BYTES }));
  await start.fill(Infinity);
  if (start.buffered.length === 0) return;
  const codec = sniffCompression(start.buffered) === 'gzip' ? 'gzip' : codecOfName(item.local);
  try {
    if (isSequenceFile(start.buffered)) yield* sequenceAsText(item.local);
    else yield* codec ? decompress(codec, contentOf(item)) : contentOf(item);
  } catch (error) {
    throw errorCode(error) === 'MR_INPUT' ? pathError(item, errorMessage(error)) : error;
  }
}

function printer(usage: string, content: (item: Item) => AsyncIterable<Buffer>): ShellCommand {
  return {
    usage,
    options: ['ignoreCrc'],
    operands: [1],
    run: (session, operands) => session.eachMatch(operands, (item) => send(session, content(item))),
  };
}

export const cat = printer('[-ignoreCrc] <src> ...', contentOf);
export const text = printer('[-ignoreCrc] <src> ...', textOf);

/** -head and -tail take no globs. */
function onlyFile(session: Session, operand: string): Item {
  const place = session.place(operand);
  const item = itemAt(place);
  if (!item) throw pathError(place, NOT_FOUND);
  return item;
}

export const head: ShellCommand = {
  usage: '<file>',
  operands: [1, 1],
  async run(session, [operand]) {
    await send(session, contentOf(onlyFile(session, operand!), { end: KILOBYTE - 1 }));
  },
};

export const tail: ShellCommand = {
  usage: '[-f] [-s <sleep interval>] <file>',
  options: ['f', 's='],
  operands: [1, 1],
  async run(session, [operand]) {
    const item = onlyFile(session, operand!);
    let start = Math.max(0, item.stats.size - KILOBYTE);
    for (;;) {
      start += await send(session, contentOf(item, { start }));
      if (!session.has('f')) return;
      await setTimeout(Number(session.options.get('s')) || 5000);
    }
  },
};
