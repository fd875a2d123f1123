import type { Batch } from '../bytes/batch.ts';
import { appendBytes } from '../bytes/files.ts';
import type { Heap } from '../bytes/heap.ts';
import { checkKey } from '../bytes/key-rules.ts';
import { LineJoiner } from '../bytes/lines.ts';
import { exactNumber, pairText, toJson } from '../task/pair-text.ts';
import type { ByteSink, PairSink } from '../task/streams.ts';

const CHUNK_BYTES = 512 * 1024;
const CHUNK_CHARACTERS = 32 * 1024;

/** Writes `key separator value LF`. */
export class LineFileWriter implements ByteSink<void> {
  private readonly path: string;
  private readonly joiner: LineJoiner;

  constructor(path: string, heap: Heap, separator: Uint8Array) {
    this.path = path;
    this.joiner = new LineJoiner(heap, separator, CHUNK_BYTES);
  }

  write(batch: Batch): void {
    for (const chunk of this.joiner.chunks(batch)) appendBytes(this.path, chunk);
  }

  async close(): Promise<void> {
    appendBytes(this.path, this.joiner.rest());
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
  private readonly path: string;
  private readonly format: PairFormat;
  private text = '';

  constructor(path: string, format: PairFormat) {
    this.path = path;
    this.format = format;
  }

  emit(key: unknown, value: unknown): void {
    this.text += `${this.format(key, value)}\n`;
    if (this.text.length > CHUNK_CHARACTERS) this.flush();
  }

  async close(): Promise<void> {
    this.flush();
  }

  private flush(): void {
    appendBytes(this.path, this.text);
    this.text = '';
  }
}
