import {
  CURSOR_BYTES,
  TOURNAMENT_CURSORS,
  TOURNAMENT_SIZE,
  TOURNAMENT_STARVED,
  TOURNAMENT_TREE,
  TOURNAMENT_WORDS,
} from '../kernels/constants.ts';
import { BATCH_CAPACITY, Batch, ENTRY_WORDS } from '../bytes/batch.ts';
import type { Heap, Region } from '../bytes/heap.ts';
import type { Address } from '../bytes/kernels.ts';
import type { KeyRange, RunSlice } from './run-file.ts';
import { BlockReader } from './run-reader.ts';

/** A source of batches. Undefined is the end. */
export interface BatchCursor {
  next(): Batch | undefined;
}

/** Merges sorted slices. Records with equal keys come in the order of the slices. One slice need not be sorted. */
export class Merger implements BatchCursor {
  private readonly heap: Heap;
  private readonly readers: BlockReader[];
  private readonly batch: Batch;
  private readonly tournament: { address: Address; words: Uint32Array };
  private readonly probe: Address;
  private readonly upperBound: Region | undefined;
  private readonly onRead: (bytes: number) => void;

  /** With a range, only the first and last block of each slice may hold keys outside it. */
  constructor(heap: Heap, slices: readonly RunSlice[], range: KeyRange, onRead: (bytes: number) => void) {
    const bound = (key: string | undefined): Region | undefined =>
      key === undefined ? undefined : heap.copyOf(Buffer.from(key, 'latin1'));
    this.heap = heap;
    this.onRead = onRead;
    this.readers = slices.map((slice) => new BlockReader(heap, slice));
    this.batch = new Batch(heap);
    this.probe = heap.allocateWords(ENTRY_WORDS).address;
    this.upperBound = bound(range.to);
    this.tournament = heap.allocateWords(TOURNAMENT_WORDS);
    this.tournament.words[TOURNAMENT_SIZE] = slices.length;
    this.tournament.words[TOURNAMENT_CURSORS] = heap.allocate(slices.length * CURSOR_BYTES).address;
    this.tournament.words[TOURNAMENT_TREE] = heap.allocateWords(slices.length).address;
    const lowerBound = bound(range.from);
    for (const index of slices.keys()) this.feed(index, lowerBound);
    if (slices.length > 0) heap.kernels.startTournament(this.tournament.address);
  }

  next(): Batch | undefined {
    const { batch, tournament } = this;
    if (this.readers.length === 0) return undefined;
    if (tournament.words[TOURNAMENT_STARVED] !== 0) this.feed(tournament.words[TOURNAMENT_STARVED]! - 1, undefined);
    batch.count = this.heap.kernels.mergeRecords(tournament.address, batch.address, BATCH_CAPACITY);
    if (batch.count > 0) return batch;
    for (const { region } of this.readers.splice(0)) this.heap.free(region);
    return undefined;
  }

  /** Gives a cursor its next block that has a record in range, or else an empty one. */
  private feed(index: number, lowerBound: Region | undefined): void {
    const reader = this.readers[index]!;
    let start = 0;
    let end = 0;
    while (start >= end && !reader.atEnd) {
      const before = reader.position;
      start = reader.region.address;
      end = start + reader.next();
      this.onRead(reader.position - before);
      if (lowerBound) start = this.seek(start, end, lowerBound);
      if (this.upperBound && reader.atEnd) end = this.seek(start, end, this.upperBound);
    }
    this.heap.kernels.feedCursor(this.tournament.address, index, start, end);
  }

  private seek(start: Address, end: Address, key: Region): Address {
    return this.heap.kernels.lowerBound(start, end, key.address, key.bytes.length, this.probe) >>> 0;
  }
}
