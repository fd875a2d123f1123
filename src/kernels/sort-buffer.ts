// An arena whose records grow up from its start while their items grow down from its end. The gap between them is
// kept large enough for the sort's spare items and stack.
import { ITEM_BYTES, KEYS_PLACED, SORT_BYTES_PER_RECORD, STORED_HEADER_BYTES } from './constants';
import { Arena, append, findBucket, hasRoomForKey, isEmpty, keyOf, prepareLookups, recordIn, setBucket } from './arena';
import { prefixOf, sameBytes } from './bytes';
import { Entry, entryAt } from './entry';
import { partitionOf } from './partition';
import { Item, moveItem, radixSort } from './radix-sort';

const SLACK_BYTES: usize = 64;
const MAX_REPEAT: u32 = 1 << 30;

function fits(arena: Arena, entry: Entry): bool {
  const reserved = (arena.records + 1) * SORT_BYTES_PER_RECORD + SLACK_BYTES + STORED_HEADER_BYTES;
  return <u64>entry.keyLength + entry.valueLength + reserved <= <u64>(arena.end - arena.top);
}

export function placeEntry(entry: Entry, layout: u32, partitions: u32): u32 {
  if (partitions === 1) return 0;
  return layout & KEYS_PLACED ? entry.tag : partitionOf(entry.key, entry.keyLength, layout, partitions);
}

function addRecord(arena: Arena, entry: Entry, layout: u32, partitions: u32): Item {
  const record = append(arena, entry, entry.repeat);
  const item = changetype<Item>(arena.end - arena.records * ITEM_BYTES);
  item.prefix = prefixOf(entry.key, entry.keyLength);
  item.record = record;
  item.partition = placeEntry(entry, layout, partitions);
  return item;
}

/** Returns the first entry for which there is no room. */
export function addRecords(arena: Arena, entries: usize, from: u32, count: u32, layout: u32, partitions: u32): u32 {
  for (let i = from; i < count; i++) {
    const entry = entryAt(entries, i);
    if (!fits(arena, entry)) return i;
    addRecord(arena, entry, layout, partitions);
  }
  return count;
}

/** As addRecords, but a record equal to the latest of its key only counts as a repeat of that. Order is kept. */
export function addRepeating(arena: Arena, entries: usize, from: u32, count: u32, layout: u32, partitions: u32): u32 {
  for (let i = from, prepared = from; i < count; i++) {
    if (i === prepared) prepared = prepareLookups(arena, entries, i, count);
    const entry = entryAt(entries, i);
    const bucket = findBucket(arena, entry.key, entry.keyLength, entry.hash);
    if (isEmpty(bucket)) {
      if (!hasRoomForKey(arena)) return i;
    } else {
      const latest = recordIn(bucket);
      if (
        latest.valueLength === entry.valueLength &&
        sameBytes(keyOf(latest) + entry.keyLength, entry.value, entry.valueLength) &&
        latest.count < MAX_REPEAT
      ) {
        latest.count += entry.repeat;
        continue;
      }
    }
    if (!fits(arena, entry)) return i;
    setBucket(arena, bucket, entry.hash, addRecord(arena, entry, layout, partitions).record);
  }
  return count;
}

/** Moves the items, which lie newest first, to `sorted` by partition and then age. Leaves each partition's end in `ends`. */
function groupByPartition(items: usize, end: usize, sorted: usize, partitions: u32, ends: usize): void {
  memory.fill(ends, 0, partitions << 2);
  for (let at = items; at < end; at += ITEM_BYTES) {
    const counter = ends + (changetype<Item>(at).partition << 2);
    store<u32>(counter, load<u32>(counter) + <u32>ITEM_BYTES);
  }
  for (let partition: u32 = 0, next = sorted; partition < partitions; partition++) {
    const size = load<u32>(ends + (partition << 2));
    store<u32>(ends + (partition << 2), <u32>next);
    next += size;
  }
  for (let at = end - ITEM_BYTES; at >= items; at -= ITEM_BYTES) {
    const counter = ends + (changetype<Item>(at).partition << 2);
    moveItem(load<u32>(counter), at);
    store<u32>(counter, load<u32>(counter) + <u32>ITEM_BYTES);
  }
}

/** Sorts by partition, key and age, and returns the address of the sorted items. `ends` has a word per partition. */
export function sortRecords(arena: Arena, partitions: u32, ends: usize, counters: usize): usize {
  const items = arena.end - arena.records * ITEM_BYTES;
  const sorted = items - arena.records * ITEM_BYTES;
  groupByPartition(items, arena.end, sorted, partitions, ends);
  for (let partition: u32 = 0, start = sorted; partition < partitions; partition++) {
    const end = load<u32>(ends + (partition << 2));
    radixSort(start, end, items, arena.top, counters);
    start = end;
  }
  return sorted;
}

/** Lists `count` sorted items as a batch. */
export function listSorted(arena: Arena, items: usize, count: u32, entries: usize): void {
  let warmed: u32 = 0;
  for (let i: u32 = 0; i < count; i++) {
    const item = changetype<Item>(items + i * ITEM_BYTES);
    const record = item.record;
    const entry = entryAt(entries, i);
    entry.key = keyOf(record);
    entry.keyLength = record.keyLength;
    entry.value = keyOf(record) + record.keyLength;
    entry.valueLength = record.valueLength;
    entry.repeat = record.count;
    entry.tag = item.partition;
  }
  // The records lie all over the arena: fetch their ends too while the misses can overlap.
  for (let i: u32 = 0; i < count; i++) {
    const entry = entryAt(entries, i);
    warmed += load<u8>(entry.value + entry.valueLength) + load<u8>(entry.value + (entry.valueLength >> 1));
  }
  arena.warmed = warmed;
}
