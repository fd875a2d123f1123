import type { Batch } from '../../bytes/batch.ts';
import type { Heap } from '../../bytes/heap.ts';
import { LineJoiner } from '../../bytes/lines.ts';
import { GrowingFile } from '../../fs/growing-file.ts';
import { pairText } from '../../operator/pair-text.ts';
import type { ByteSink, PairSink } from '../../operator/streams.ts';
import { MAX_PLAIN_LINE_BYTES, writePlainLine } from './plain-line.ts';

const CHUNK_BYTES = 512 * 1024;
const CHUNK_CHARACTERS = 8 * 1024;
const PLAIN_STREAK = 4;

/** Writes `key separator value LF`. */
export class LineFileWriter implements ByteSink<void> {
  private readonly file: GrowingFile;
  private readonly joiner: LineJoiner;

  constructor(path: string, heap: Heap, separator: Uint8Array) {
    this.file = new GrowingFile(path);
    this.joiner = new LineJoiner(heap, separator, CHUNK_BYTES);
  }

  write(batch: Batch): void {
    for (const chunk of this.joiner.chunks(batch)) this.file.append(chunk);
  }

  async close(): Promise<void> {
    this.file.end(this.joiner.rest());
  }
}

/** A pair as a line, without its ending. */
export type PairFormat = (key: unknown, value: unknown) => string;

/** Writes pairs as lines. The waiting bytes come before the waiting text. */
export class PairFileWriter implements PairSink<void> {
  private readonly file: GrowingFile;
  private readonly format: PairFormat;
  private readonly bytes = Buffer.allocUnsafe(CHUNK_BYTES);
  private length = 0;
  private text: string;
  /** Plain lines are written as bytes only once this many have come in a row, since each switch costs a native call. */
  private plainInARow = 0;

  constructor(path: string, format: PairFormat, header: string = '') {
    this.file = new GrowingFile(path);
    this.text = header;
    this.format = format;
  }

  emit(key: unknown, value: unknown): void {
    const end = this.format === pairText ? writePlainLine(this.bytes, this.length, key, value) : -1;
    if (end >= 0 && this.text === '') {
      this.length = end;
      if (end > CHUNK_BYTES - MAX_PLAIN_LINE_BYTES) this.flush();
      return;
    }
    this.text += `${this.format(key, value)}\n`;
    this.plainInARow = end >= 0 ? this.plainInARow + 1 : 0;
    if (this.text.length > CHUNK_CHARACTERS || this.plainInARow === PLAIN_STREAK) this.encodeText();
  }

  async close(): Promise<void> {
    this.encodeText();
    this.file.end(this.bytes.subarray(0, this.length));
  }

  private encodeText(): void {
    const { text } = this;
    this.text = '';
    if (this.length + text.length * 3 > CHUNK_BYTES - MAX_PLAIN_LINE_BYTES) this.flush();
    if (text.length * 3 > CHUNK_BYTES - MAX_PLAIN_LINE_BYTES) this.file.append(Buffer.from(text));
    else this.length += this.bytes.write(text, this.length);
  }

  private flush(): void {
    this.file.append(this.bytes.subarray(0, this.length));
    this.length = 0;
  }
}
