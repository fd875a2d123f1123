// A job's comparator and partitioner, as changes to the records that enter and leave the shuffle.
import { type Batch, KEY, KEY_LENGTH, TAG } from '../../bytes/batch.ts';
import { keyFieldPlacer, keyOrderer, keyRestorer } from '../../shuffle/key-fields.ts';
import { TEXT, type Writable } from '../../formats/writables/writables.ts';
import type { Order, Partitioner } from '../options/settings.ts';
import { type Change, chain, rewrite } from './records.ts';

/** The tag of a record whose partition a Pipes program left open. */
export const UNPLACED = 0xffff_ffff;

export interface KeyCoding {
  /** Makes keys whose byte order is the job's order. */
  readonly encode: Change;
  readonly restore: Change;
}

/** The bytes in front of a number's payload that order it. */
const RANK_BYTES = 8;

/** Undefined if the keys' own bytes are in order. */
export function keyCoding(order: Order, key: Writable): KeyCoding | undefined {
  if (order.kind === 'keyFields') {
    return { encode: (heap) => keyOrderer(heap, order), restore: (heap) => keyRestorer(heap, order) };
  }
  if (key.isBytes) return undefined;
  const encode = rewrite(KEY, (payload) => {
    const coded = Buffer.allocUnsafe(RANK_BYTES + payload.length).fill(0);
    coded.set(key.sortable!(payload));
    if (order.kind === 'decreasingLongs') for (let at = 0; at < RANK_BYTES; at++) coded[at]! ^= 0xff;
    coded.set(payload, RANK_BYTES);
    return coded;
  });
  const restore = (batch: Batch): void => {
    for (let index = 0; index < batch.count; index++) {
      batch.set(index, KEY, batch.get(index, KEY) + RANK_BYTES);
      batch.set(index, KEY_LENGTH, batch.get(index, KEY_LENGTH) - RANK_BYTES);
    }
  };
  return { encode, restore: () => restore };
}

function tagging(partitionOf: (batch: Batch, index: number) => number): Change {
  return () => (batch) => {
    for (let index = 0; index < batch.count; index++) batch.set(index, TAG, partitionOf(batch, index));
  };
}

/** Runs `change`, and then puts back the words of each entry that `keep` chooses. */
function restoring(change: Change, keep: (word: number, field: number) => boolean, fields: number[]): Change {
  return (heap) => {
    const run = change(heap);
    return (batch) => {
      const before = fields.map((field) => Array.from({ length: batch.count }, (_, index) => batch.get(index, field)));
      run(batch);
      for (const [column, field] of fields.entries()) {
        before[column]!.forEach((word, index) => keep(word, field) && batch.set(index, field, word));
      }
    };
  };
}

/** Tags plain keys with their partitions. Not for the total order, which goes by encoded keys. */
export function placer(
  partitioner: Exclude<Partitioner, { kind: 'totalOrder' }>,
  key: Writable,
  partitions: number,
): Change {
  if (partitioner.kind === 'hash') {
    if (key.isBytes)
      return tagging((batch, index) => batch.heap.kernels.placeEntry(batch.entryAddress(index), 0, partitions));
    return tagging((batch, index) => (key.hash!(batch.key(index)) & 0x7fff_ffff) % partitions);
  }
  const place: Change = (heap) => keyFieldPlacer(heap, partitioner, partitions);
  return key === TEXT
    ? place
    : restoring(chain([rewrite(KEY, (payload) => key.show(payload)), place]), () => true, [KEY, KEY_LENGTH]);
}

/** Keeps the partitions that a Pipes program chose. */
export function unlessPlaced(place: Change): Change {
  return restoring(place, (tag) => tag !== UNPLACED, [TAG]);
}

/** Tags each encoded key with the number of `cuts`, encoded and ascending, that do not follow it. */
export function rangePlacer(cuts: readonly Buffer[]): Change {
  return tagging((batch, index) => {
    const start = batch.get(index, KEY);
    const end = start + batch.get(index, KEY_LENGTH);
    let [low, high] = [0, cuts.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (cuts[middle]!.compare(batch.heap.bytes, start, end) <= 0) low = middle + 1;
      else high = middle;
    }
    return low;
  });
}
