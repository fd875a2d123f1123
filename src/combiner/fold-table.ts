import { Arena, STORED_HEADER_BYTES } from '../bytes/arena.ts';
import { BatchBuilder } from '../bytes/batch-builder.ts';
import { ENTRY_WORDS, KEY, KEY_LENGTH, SLOT, TAG } from '../bytes/batch.ts';
import type { Heap } from '../bytes/heap.ts';
import type { Address } from '../bytes/kernels.ts';
import { ValueInspector } from '../bytes/value-rules.ts';
import { writeValue } from '../bytes/values.ts';
import { MrError } from '../errors.ts';
import { locate } from '../task/located-error.ts';
import type { ByteSink, PairSink } from '../task/streams.ts';
import type { Fold } from './aggregator.ts';

/** What the table needs to know of keys. */
export interface FoldKeys {
  /** Begins a record with its key. */
  write(out: BatchBuilder, key: unknown, value: unknown): void;
  partitionOf(key: unknown): number;
}

const ARENA_SHARE = 2 / 3;
const BUCKET_SHARE = 0.4;
const NUMBER_BYTES = 8;
const MAX_PENDING_BYTES = 2 ** 20;
/** When this many keys have come with hardly a repeat, the table steps aside for some multiple of as many records. */
const TRIAL_KEYS = 128 * 1024;
const HARDLY_ANY_REPEATS = 1.02;
const FEW_REPEATS = 1.25;
const ASIDE_FACTOR = 16;

export function forgotToReturn(): MrError {
  return new MrError('MR_VALUE', 'the combiner or aggregator returned undefined. It must return what it has folded.');
}

/**
 * Folds the values of each key as they are emitted. The kernels number the keys, a batch at a time; the folded states
 * stay JavaScript values until the table is full. A key's states leave in the order of their values.
 */
export class FoldTable<Result> implements PairSink<Result> {
  private readonly heap: Heap;
  private readonly fold: Fold;
  private readonly keys: FoldKeys;
  private readonly output: ByteSink<Result>;
  private readonly placeOfKey: (key: Buffer) => string;
  private readonly arena: Arena;
  private readonly inspector = new ValueInspector();
  private readonly incoming: BatchBuilder;
  private readonly outgoing: BatchBuilder;
  /** The values of the keys in `incoming`. */
  private readonly pending: unknown[] = [];
  private pendingBytes = 0;
  private states: unknown[] = [];
  private partitions: number[] = [];
  private readonly stateBudget: number;
  /** An estimate from above, until `limitStates` measures. */
  private stateBytes = 0;
  private folded = 0;
  private recordsToPass = 0;

  constructor(
    heap: Heap,
    bytes: number,
    fold: Fold,
    keys: FoldKeys,
    output: ByteSink<Result>,
    placeOfKey: (key: Buffer) => string,
  ) {
    this.heap = heap;
    this.fold = fold;
    this.keys = keys;
    this.output = output;
    this.placeOfKey = placeOfKey;
    this.arena = new Arena(heap, bytes * ARENA_SHARE, BUCKET_SHARE);
    this.stateBudget = bytes * (1 - ARENA_SHARE);
    this.incoming = new BatchBuilder(heap);
    this.outgoing = new BatchBuilder(heap);
  }

  emit(key: unknown, value: unknown): void {
    const { incoming } = this;
    this.keys.write(incoming, key, value);
    this.pending[incoming.batch.count] = typeof value === 'number' ? value : this.keep(value);
    incoming.end(incoming.position, this.keys.partitionOf(key));
    if (incoming.isFull || this.pendingBytes > MAX_PENDING_BYTES) this.foldIncoming();
  }

  rest(): Promise<void> | undefined {
    return this.output.rest?.();
  }

  close(): Promise<Result> {
    this.foldIncoming();
    this.empty();
    return this.output.close();
  }

  private keep(value: unknown): unknown {
    const copy = this.inspector.copy(value);
    this.pendingBytes += this.inspector.bytes;
    return copy;
  }

  private foldIncoming(): void {
    const { arena } = this;
    const { batch } = this.incoming;
    for (let from = 0; from < batch.count;) {
      if (this.recordsToPass > 0) {
        this.passOn(from, batch.count);
        break;
      }
      const to = this.heap.kernels.assignSlots(arena.address, batch.address, from, batch.count);
      this.foldSlots(from, to);
      from = to;
      if (from === batch.count) break;
      if (arena.records > 0) this.emptyAndJudge();
      else this.passOn(from, ++from);
    }
    this.stateBytes += this.pendingBytes + batch.count * NUMBER_BYTES;
    this.pendingBytes = 0;
    this.incoming.clear();
    if (arena.records > TRIAL_KEYS && this.folded < arena.records * HARDLY_ANY_REPEATS) this.emptyAndJudge();
    if (this.stateBytes > this.stateBudget) this.limitStates();
  }

  /** Slots are numbered in order of first appearance, so a new key's slot is `states.length`. */
  private foldSlots(from: number, to: number): void {
    const { states, pending, fold } = this;
    const { batch } = this.incoming;
    const { words } = batch;
    let index = from;
    try {
      for (; index < to; index++) {
        const slot = words[index * ENTRY_WORDS + SLOT]!;
        const value = pending[index];
        const state = slot < states.length ? fold.add(states[slot], value) : this.firstState(index);
        if (state === undefined && value !== undefined) throw forgotToReturn();
        states[slot] = state;
      }
    } catch (thrown) {
      throw locate(thrown, () => this.placeOfKey(batch.key(index)));
    }
    this.folded += to - from;
  }

  private firstState(index: number): unknown {
    const state = this.fold.first(this.pending[index]);
    const partition = this.incoming.batch.get(index, TAG);
    if (partition !== 0) this.partitions[this.states.length] = partition;
    this.stateBytes += this.sizeOf(state);
    return state;
  }

  private sizeOf(state: unknown): number {
    if (typeof state === 'number') return NUMBER_BYTES;
    this.inspector.check(state);
    return this.inspector.bytes;
  }

  /** Measuring costs no more than the folding since the last time, because at least half the budget lies between. */
  private limitStates(): void {
    const { states } = this;
    let bytes = 0;
    for (let slot = 0; slot < states.length; slot++) bytes += this.sizeOf(states[slot]);
    this.stateBytes = bytes;
    if (bytes > this.stateBudget / 2) this.emptyAndJudge();
  }

  private emptyAndJudge(): void {
    if (this.folded < this.arena.records * FEW_REPEATS) this.recordsToPass = this.folded * ASIDE_FACTOR;
    this.empty();
  }

  private empty(): void {
    const { states, partitions } = this;
    let record = this.arena.start;
    for (let slot = 0; slot < states.length; slot++) {
      const keyLength = this.heap.bytes.readUInt32LE(record);
      this.send(record + STORED_HEADER_BYTES, keyLength, states[slot], partitions[slot] ?? 0);
      record += STORED_HEADER_BYTES + keyLength;
    }
    this.flush();
    this.arena.clear();
    this.states = [];
    this.partitions = [];
    this.stateBytes = this.folded = 0;
  }

  /** Sends incoming records on without looking for their keys. The table must be empty. */
  private passOn(from: number, to: number): void {
    const { batch } = this.incoming;
    let index = from;
    try {
      for (; index < to; index++) {
        const state = this.fold.first(this.pending[index]);
        if (state === undefined && this.pending[index] !== undefined) throw forgotToReturn();
        this.send(batch.get(index, KEY), batch.get(index, KEY_LENGTH), state, batch.get(index, TAG));
      }
    } catch (thrown) {
      throw locate(thrown, () => this.placeOfKey(batch.key(index)));
    }
    this.flush();
    this.recordsToPass -= to - from;
  }

  private send(key: Address, keyLength: number, state: unknown, partition: number): void {
    const { outgoing } = this;
    outgoing.begin();
    writeValue(outgoing, state);
    outgoing.endWithKey(key, keyLength, partition);
    if (outgoing.isFull) this.flush();
  }

  private flush(): void {
    this.output.write(this.outgoing.batch);
    this.outgoing.clear();
  }
}
