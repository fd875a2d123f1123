import type { Heap, Region } from './heap.ts';
import type { Address } from './kernels.ts';

const FIRST_BYTES = 256 * 1024;
/** Large steps, because untouched pages are free and each step leaves a touched region behind. */
const GROWTH = 32;

/** The part of a stream that has been read into the heap but not yet cut into records: [start, end). */
export class ByteWindow {
  start: Address;
  end: Address;
  /** The place of `start` in the stream. */
  offset = 0;
  private readonly heap: Heap;
  private readonly maxBytes: number;
  private region: Region;

  /** The owner must refuse a record once more than `maxRecordBytes` of it are held. */
  constructor(heap: Heap, maxRecordBytes: number) {
    this.heap = heap;
    this.maxBytes = maxRecordBytes + FIRST_BYTES;
    this.region = heap.allocate(FIRST_BYTES);
    this.start = this.end = this.region.address;
  }

  get length(): number {
    return this.end - this.start;
  }

  held(): Buffer {
    return this.heap.view(this.start, this.length);
  }

  /** Where to read to; never empty. Moves the held bytes, so earlier batches become invalid. */
  space(): Buffer {
    const { length, region } = this;
    if (length > region.bytes.length / 2 && region.bytes.length < this.maxBytes) {
      const grown = region.bytes.length * GROWTH;
      this.region = this.heap.allocate(2 * grown > this.maxBytes ? this.maxBytes : grown);
      this.heap.free(region);
    }
    if (this.start !== this.region.address) this.heap.kernels.moveBytes(this.region.address, this.start, length);
    this.start = this.region.address;
    this.end = this.start + length;
    return this.region.bytes.subarray(length, length + FIRST_BYTES);
  }

  filled(length: number): void {
    this.end += length;
  }

  consume(length: number): void {
    this.start += length;
    this.offset += length;
  }

  /** Empties the window for another stream, which is read from `offset` on. */
  restart(offset: number): void {
    this.start = this.end = this.region.address;
    this.offset = offset;
  }
}
