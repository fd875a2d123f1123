// Splits as a task's input: the readers cut records out of the bytes, and a format's parser makes values of them.
import { isAscii } from 'node:buffer';
import { type Batch, ENTRY_WORDS, KEY, KEY_LENGTH } from '../bytes/batch.ts';
import { MrError } from '../errors.ts';
import type { Records, TaskInput } from '../task/streams.ts';
import { type Decoder, isUtf16, lineDecoder } from './encoding.ts';
import type { FileSplit } from './input-file.ts';
import type { LineReader } from './line-reader.ts';
import { type Fault, NO_RECORD, type RecordParser } from './record-parser.ts';
import type { Rejects } from './rejects.ts';

/** Larger strings go to a part of V8's heap that is slow to allocate. */
const STRETCH_BYTES = 64 * 1024;

export interface FormatReader {
  readonly reader: LineReader;
  /** Called before each split is read. */
  parserFor(split: FileSplit, decode: Decoder, isForCommand: boolean): RecordParser | Promise<RecordParser>;
  /** Every line is a record, so a command's input needs no parsing. */
  readonly takesAnyLine?: boolean;
}

/** Parses the lines of a batch in order. They must lie in the heap in that order. */
class BatchParser {
  /** The first line that is not parsed yet. */
  next = 0;
  private readonly batch: Batch;
  private readonly parser: RecordParser;
  private readonly decode: Decoder;
  private readonly notText: Fault;
  private stretchEnd = 0;
  /** The stretch, if it is ASCII: one native call decodes all its lines, and its characters are its bytes. */
  private text: string | undefined;
  private origin = 0;

  constructor(batch: Batch, parser: RecordParser, decode: Decoder, notText: Fault) {
    this.batch = batch;
    this.parser = parser;
    this.decode = decode;
    this.notText = notText;
  }

  /** The records from `next` on, up to the end of a stretch or up to and past a line that is none. */
  take(): unknown[] {
    if (this.next === this.stretchEnd) this.openStretch();
    const items = this.text === undefined ? this.parseDecoding() : this.parseAscii(this.text);
    this.next = Math.min(this.next + items.length + 1, this.stretchEnd);
    return items;
  }

  private openStretch(): void {
    const { batch, next } = this;
    const origin = (this.origin = batch.get(next, KEY));
    const lengthTo = (end: number): number => batch.get(end - 1, KEY) + batch.get(end - 1, KEY_LENGTH) - origin;
    let end = batch.count;
    while (end > next + 1 && lengthTo(end) > STRETCH_BYTES) end = Math.floor((next + 1 + end) / 2);
    const bytes = batch.heap.view(origin, lengthTo(end));
    this.text = isAscii(bytes) ? bytes.toString('latin1') : undefined;
    this.stretchEnd = end;
  }

  private parseAscii(text: string): unknown[] {
    const { batch, parser, origin, stretchEnd } = this;
    const items: unknown[] = [];
    for (let index = this.next; index < stretchEnd; index++) {
      const start = batch.get(index, KEY) - origin;
      const item = parser.parse(text, start, start + batch.get(index, KEY_LENGTH));
      if (item === NO_RECORD) break;
      items.push(item);
    }
    return items;
  }

  private parseDecoding(): unknown[] {
    const { batch, parser, stretchEnd } = this;
    const items: unknown[] = [];
    for (let index = this.next; index < stretchEnd; index++) {
      const line = this.decode(batch.key(index));
      if (line === undefined) parser.fault = this.notText;
      const item = line === undefined ? NO_RECORD : parser.parse(line, 0, line.length);
      if (item === NO_RECORD) break;
      items.push(item);
    }
    return items;
  }
}

export class FileInput implements TaskInput {
  readonly keyed = false;
  private readonly splits: readonly FileSplit[];
  private readonly format: FormatReader;
  private readonly encoding: string | undefined;
  private readonly decode: Decoder;
  private readonly rejects: Rejects | undefined;

  /** Without `rejects`, a bad record is an error. */
  constructor(splits: readonly FileSplit[], format: FormatReader, encoding: string | undefined, rejects?: Rejects) {
    this.splits = splits;
    this.format = format;
    this.encoding = encoding;
    this.decode = lineDecoder(encoding);
    this.rejects = rejects;
  }

  async *records(): AsyncGenerator<Records> {
    const { reader } = this.format;
    for (const split of this.splits) {
      const parser = await this.format.parserFor(split, this.decode, false);
      for await (const batch of reader.read(split)) {
        for (const { from, items } of this.parse(batch, split, parser, this.decode)) {
          yield {
            items,
            file: split.file.name,
            offsetOf: (index) => reader.offsetOf(batch, from + index),
            placeOf: (index) => reader.placeOf(from + index),
            reject: (index, reason) => this.reject(batch, from + index, split, { reason }),
          };
        }
      }
    }
  }

  /** The bytes of each record as they stand in the file. */
  async *batches(): AsyncGenerator<Batch> {
    const { format, encoding } = this;
    // Bytes that no one has said are text pass as they are.
    const decode: Decoder = encoding ? this.decode : (bytes) => this.decode(bytes) ?? bytes.toString('latin1');
    for (const split of this.splits) {
      if (format.takesAnyLine && !isUtf16(encoding)) {
        yield* format.reader.read(split);
        continue;
      }
      const parser = await format.parserFor(split, decode, true);
      for await (const batch of format.reader.read(split)) {
        let kept = 0;
        for (const { from, items } of this.parse(batch, split, parser, decode)) {
          batch.words.copyWithin(kept * ENTRY_WORDS, from * ENTRY_WORDS, (from + items.length) * ENTRY_WORDS);
          kept += items.length;
        }
        batch.count = kept;
        if (kept > 0) yield batch;
      }
    }
  }

  /** Runs of records. A bad line is dealt with after those before it, so that faults come up in the file's order. */
  private *parse(
    batch: Batch,
    split: FileSplit,
    parser: RecordParser,
    decode: Decoder,
  ): Generator<{ from: number; items: unknown[] }> {
    const notText = { reason: `is not valid ${this.encoding ?? 'UTF-8'}`, advice: 'Name its encoding with --encoding' };
    const lines = new BatchParser(batch, parser, decode, notText);
    while (lines.next < batch.count) {
      const from = lines.next;
      const items = lines.take();
      if (items.length > 0) yield { from, items };
      if (parser.fault) this.reject(batch, from + items.length, split, parser.fault);
      parser.fault = undefined;
    }
  }

  private reject(batch: Batch, index: number, { file }: FileSplit, { reason, advice }: Fault): void {
    const { reader } = this.format;
    if (!this.rejects) {
      const wayOut = advice ?? 'Mend it, or set such records aside with --skip-bad-records';
      throw new MrError('MR_INPUT', `${reader.placeOf(index)} ${reason}. ${wayOut}.`);
    }
    const bytes = batch.key(index);
    this.rejects.add({ file: file.name, offset: reader.offsetOf(batch, index), reason }, bytes, this.decode(bytes));
  }
}
