import { type Batch, KEY, KEY_LENGTH } from '../bytes/batch.ts';
import { ByteWindow } from '../bytes/byte-window.ts';
import { readAt } from '../bytes/files.ts';
import { CR, LF, LineScanner } from '../bytes/lines.ts';
import { MrError } from '../errors.ts';
import type { TaskScope } from '../task/scope.ts';
import { type ByteSource, chunksOf, openBytes } from './byte-source.ts';
import type { FileSplit, InputFile } from './input-file.ts';

const BOM = Buffer.from([0xef, 0xbb, 0xbf]);
/** How far past its split a reader looks at first for the end of its last line. */
const OVERREAD_BYTES = 1024;

export type ReaderScope = Pick<TaskScope, 'heap' | 'pulse' | 'maxRecordBytes'>;

/** `auto`: LF or CRLF, or else CR in a file that has no LF. `any`: each of the three, anywhere. */
export type InputEndings = 'auto' | 'any';

async function hasLineFeed(file: InputFile): Promise<boolean> {
  const source = openBytes(file, 0);
  try {
    for await (const chunk of chunksOf(source)) if (chunk.includes(LF)) return true;
    return false;
  } finally {
    await source.close();
  }
}

/** How many line feeds a plain file has before `end`. */
function countLineFeeds({ path }: InputFile, end: number): number {
  const buffer = Buffer.allocUnsafe(2 ** 20);
  let count = 0;
  for (let position = 0; position < end; position += buffer.length) {
    const chunk = buffer.subarray(0, readAt(path, position, buffer.subarray(0, end - position)));
    for (let at = chunk.indexOf(LF); at >= 0; at = chunk.indexOf(LF, at + 1)) count++;
  }
  return count;
}

/** Reads the lines of one split after another. Each line is a key with an empty value. */
export class LineReader {
  private readonly scope: ReaderScope;
  private readonly endings: InputEndings;
  private readonly window: ByteWindow;
  private readonly scanner: LineScanner;
  private split!: FileSplit;
  private source!: ByteSource;
  /** No line that starts after this offset belongs to the split. */
  private lastStart = 0;
  private atEnd = false;
  private firstOffset = 0;
  private linesBefore = 0;

  constructor(scope: ReaderScope, endings: InputEndings) {
    this.scope = scope;
    this.endings = endings;
    this.window = new ByteWindow(scope.heap, scope.maxRecordBytes);
    this.scanner = new LineScanner(scope.heap, this.window, 'lf');
  }

  /** Of a line of the current batch. */
  offsetOf(batch: Batch, index: number): number {
    return this.window.offset - (this.window.start - batch.get(index, KEY));
  }

  /** Of a line of the current batch, for a message. Reads all of the file before the split. */
  placeOf(index: number): string {
    const { file, start } = this.split;
    return `${file.name}, line ${(start > 0 ? countLineFeeds(file, this.firstOffset) : 0) + this.linesBefore + index + 1}`;
  }

  async *read(split: FileSplit): AsyncGenerator<Batch> {
    const { file, start, length } = split;
    this.split = split;
    this.source = openBytes(file, start, (bytes) => this.scope.pulse.advance(bytes));
    this.lastStart = start + length >= file.size ? Infinity : start + length;
    this.atEnd = false;
    this.linesBefore = 0;
    this.scanner.restart(start);
    this.scanner.endings = this.endings === 'any' ? 'any' : 'lf';
    try {
      await (start === 0 ? this.startFile() : this.skipFirstLine());
      this.firstOffset = this.window.offset;
      while (this.window.offset <= this.lastStart) {
        const batch = this.scanner.next(this.atEnd);
        if (batch) {
          this.keepOwnLines(batch);
          const { count } = batch;
          yield batch;
          this.linesBefore += count;
        } else if (this.atEnd) {
          return;
        } else {
          if (this.window.length > this.scope.maxRecordBytes + 1) throw this.tooLarge(this.window.offset);
          await this.fill();
        }
      }
    } finally {
      await this.source.close();
    }
  }

  private async fill(): Promise<void> {
    const { window } = this;
    const wanted = Math.max(this.lastStart - window.offset, window.length) + OVERREAD_BYTES;
    const space = window.space();
    const length = await this.source.read(wanted < space.length ? space.subarray(0, wanted) : space);
    window.filled(length);
    this.atEnd = length === 0;
    await this.scope.pulse.breathe();
  }

  private async startFile(): Promise<void> {
    const { window } = this;
    const { file } = this.split;
    while (window.length < BOM.length && !this.atEnd) await this.fill();
    if (BOM.equals(window.held().subarray(0, BOM.length))) window.consume(BOM.length);
    // The first line is this split's even if the mark reaches past its end.
    this.lastStart = Math.max(this.lastStart, window.offset);
    if (this.endings === 'any' || file.splittable) return;
    while (!this.atEnd && window.length <= this.scope.maxRecordBytes && !this.lastReadHasEnding()) await this.fill();
    const held = window.held();
    if (!held.includes(LF) && held.includes(CR) && !(await hasLineFeed(file))) this.scanner.endings = 'cr';
  }

  private lastReadHasEnding(): boolean {
    const recent = this.window.held().subarray(-(2 ** 18));
    return recent.includes(LF) || recent.includes(CR);
  }

  /** The line under a split's start belongs to an earlier split, and is not kept however long it is. */
  private async skipFirstLine(): Promise<void> {
    const { window, scanner } = this;
    while (!scanner.next(this.atEnd, 1) && !this.atEnd && window.offset <= this.lastStart) {
      window.consume(Math.max(0, window.length - 1));
      await this.fill();
    }
  }

  private keepOwnLines(batch: Batch): void {
    while (this.offsetOf(batch, batch.count - 1) > this.lastStart) batch.count--;
    const { maxRecordBytes } = this.scope;
    if (this.window.offset - this.offsetOf(batch, 0) <= maxRecordBytes) return;
    for (let index = 0; index < batch.count; index++) {
      if (batch.get(index, KEY_LENGTH) > maxRecordBytes) throw this.tooLarge(this.offsetOf(batch, index));
    }
  }

  private tooLarge(offset: number): MrError {
    return new MrError(
      'MR_RECORD_TOO_LARGE',
      `the input ${this.split.file.name} has a record of over ${this.scope.maxRecordBytes} bytes at offset ${offset}. ` +
        'If that is really one record, raise --max-record-size.',
    );
  }
}
