import type { Heap } from './heap.ts';
import type { Address } from './kernels.ts';

// The words of an Arena. Mirrors src/kernels/arena.ts.
const START = 0;
const TOP = 1;
const END = 2;
const RECORDS = 3;
const BUCKETS = 4;
const MAX_BUCKETS = 6;
const ARENA_WORDS = 9;

const BUCKET_BYTES = 8;
const FIRST_BUCKETS = 4096;
/** A stored record starts with its key's length, its value's length and a count. */
export const STORED_HEADER_BYTES = 12;

/** Records packed into one region, with a hash table of their keys. The kernels fill it. */
export class Arena {
  readonly address: Address;
  private readonly heap: Heap;
  private readonly words: Uint32Array;

  /** The table takes at most `tableShare` of `totalBytes`, and the records the rest. */
  constructor(heap: Heap, totalBytes: number, tableShare: number) {
    this.heap = heap;
    ({ address: this.address, words: this.words } = heap.allocateWords(ARENA_WORDS));
    const maxBuckets = 2 ** Math.max(2, Math.floor(Math.log2((totalBytes * tableShare) / BUCKET_BYTES)));
    const recordBytes = Math.floor((totalBytes - maxBuckets * BUCKET_BYTES) / 16) * 16;
    this.words[MAX_BUCKETS] = maxBuckets;
    this.words[BUCKETS] = heap.allocate(maxBuckets * BUCKET_BYTES).address;
    this.words[START] = heap.allocate(recordBytes).address;
    this.words[END] = this.start + recordBytes;
    this.clear();
  }

  get start(): Address {
    return this.words[START]!;
  }

  get records(): number {
    return this.words[RECORDS]!;
  }

  get usedBytes(): number {
    return this.words[TOP]! - this.start;
  }

  get capacityBytes(): number {
    return this.words[END]! - this.start;
  }

  clear(): void {
    this.words[TOP] = this.start;
    this.words[RECORDS] = 0;
    this.heap.kernels.rebuildTable(this.address, Math.min(FIRST_BUCKETS, this.words[MAX_BUCKETS]!));
  }
}
