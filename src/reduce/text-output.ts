import type { Batch } from '../bytes/batch.ts';
import type { Heap } from '../bytes/heap.ts';
import { checkKey } from '../bytes/key-rules.ts';
import { LineJoiner } from '../bytes/lines.ts';
import { GrowingFile } from '../shuffle/growing-file.ts';
import { exactNumber, pairText, toJson } from '../task/pair-text.ts';
import type { ByteSink, PairSink } from '../task/streams.ts';

const CHUNK_BYTES = 512 * 1024;
const CHUNK_CHARACTERS = 32 * 1024;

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

export const PAIR_FORMATS: Readonly<Record<'text' | 'jsonl', PairFormat>> = {
  text: pairText,
  jsonl(key, value) {
    checkKey(key);
    const keyText = toJson(key, exactNumber);
    return value === undefined ? `{"key":${keyText}}` : `{"key":${keyText},"value":${toJson(value, exactNumber)}}`;
  },
};

export class PairFileWriter implements PairSink<void> {
  private readonly file: GrowingFile;
  private readonly format: PairFormat;
  private text = '';

  constructor(path: string, format: PairFormat) {
    this.file = new GrowingFile(path);
    this.format = format;
  }

  emit(key: unknown, value: unknown): void {
    this.text += `${this.format(key, value)}\n`;
    if (this.text.length > CHUNK_CHARACTERS) this.flush();
  }

  async close(): Promise<void> {
    this.file.end(Buffer.from(this.text));
  }

  private flush(): void {
    this.file.append(Buffer.from(this.text));
    this.text = '';
  }
}
