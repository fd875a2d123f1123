import {
  ARENA_BUCKETS,
  ARENA_END,
  ARENA_MAX_BUCKETS,
  ARENA_RECORDS,
  ARENA_START,
  ARENA_TOP,
  ARENA_WORDS,
  BUCKET_BYTES,
} from '../kernels/constants.ts';
import type { Heap } from './heap.ts';
import type { Address } from './kernels.ts';

const FIRST_BUCKETS = 4096;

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
    this.words[ARENA_MAX_BUCKETS] = maxBuckets;
    this.words[ARENA_BUCKETS] = heap.allocate(maxBuckets * BUCKET_BYTES).address;
    this.words[ARENA_START] = heap.allocate(recordBytes).address;
    this.words[ARENA_END] = this.start + recordBytes;
    this.clear();
  }

  get start(): Address {
    return this.words[ARENA_START]!;
  }

  get records(): number {
    return this.words[ARENA_RECORDS]!;
  }

  get usedBytes(): number {
    return this.words[ARENA_TOP]! - this.start;
  }

  get capacityBytes(): number {
    return this.words[ARENA_END]! - this.start;
  }

  clear(): void {
    this.words[ARENA_TOP] = this.start;
    this.words[ARENA_RECORDS] = 0;
    this.heap.kernels.rebuildTable(this.address, Math.min(FIRST_BUCKETS, this.words[ARENA_MAX_BUCKETS]!));
  }
}
