import { BATCH_CAPACITY, Batch, ENTRY_WORDS, KEY, KEY_LENGTH, REPEAT, TAG } from './batch.ts';
import type { Heap, Region } from './heap.ts';
import type { Address } from './kernels.ts';

const TARGET_BYTES = 64 * 1024;

/**
 * Builds batches from JavaScript: `begin`, write the key and then the value at `position`, `end`. A record that is
 * never ended leaves no trace.
 */
export class BatchBuilder {
  readonly batch: Batch;
  bytes: Buffer;
  numbers: DataView;
  position = 0;
  private region: Region;
  private recordStart = 0;
  /** Outgrown regions into which entries of the batch still point. */
  private readonly outgrown: Region[] = [];

  constructor(heap: Heap) {
    this.batch = new Batch(heap);
    this.region = heap.allocate(2 * TARGET_BYTES);
    this.bytes = this.region.bytes;
    this.numbers = numbersOf(this.bytes);
  }

  get isFull(): boolean {
    return this.batch.count === BATCH_CAPACITY || this.position > TARGET_BYTES;
  }

  /** Returns the position at which the record starts. */
  begin(): number {
    return (this.position = this.recordStart);
  }

  end(keyEnd: number, tag: number): void {
    const { address } = this.region;
    this.batch.add(
      address + this.recordStart,
      keyEnd - this.recordStart,
      address + keyEnd,
      this.position - keyEnd,
      tag,
    );
    this.recordStart = this.position;
  }

  /** Ends a record that is only a key, for a fold table, which reads no other words of its entry. */
  endKey(amount: number, tag: number): void {
    const { batch, recordStart, position } = this;
    const { words } = batch;
    const at = batch.count++ * ENTRY_WORDS;
    words[at + KEY] = this.region.address + recordStart;
    words[at + KEY_LENGTH] = position - recordStart;
    words[at + REPEAT] = amount;
    words[at + TAG] = tag;
    this.recordStart = position;
  }

  /** Ends a record of which only the value was written, because its key is already in the heap. */
  endWithKey(key: Address, keyLength: number, tag: number): void {
    this.batch.add(key, keyLength, this.region.address + this.recordStart, this.position - this.recordStart, tag);
    this.recordStart = this.position;
  }

  /** Makes room for `length` more bytes. May replace `bytes` and `numbers`. */
  reserve(length: number): void {
    if (this.position + length > this.bytes.length) this.grow(this.position + length);
  }

  writeByte(byte: number): void {
    this.reserve(1);
    this.bytes[this.position++] = byte;
  }

  writeBytes(bytes: Uint8Array): void {
    this.reserve(bytes.length);
    this.bytes.set(bytes, this.position);
    this.position += bytes.length;
  }

  /** The text must be well formed. */
  writeText(text: string): void {
    this.reserve(text.length > TARGET_BYTES ? Buffer.byteLength(text) : text.length * 3);
    this.position += this.bytes.write(text, this.position);
  }

  /** Starts the next batch. */
  clear(): void {
    this.batch.count = this.position = this.recordStart = 0;
    while (this.outgrown.length > 0) this.batch.heap.free(this.outgrown.pop()!);
  }

  private grow(length: number): void {
    const { heap } = this.batch;
    const larger = heap.allocateAtLeast(length);
    heap.kernels.moveBytes(larger.address, this.region.address, this.position);
    this.outgrown.push(this.region);
    this.region = larger;
    this.bytes = larger.bytes;
    this.numbers = numbersOf(larger.bytes);
  }
}

function numbersOf(bytes: Buffer): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}
