import { copyBytes, hashBytes, sameBytes } from './bytes';
import { Entry, entryAt } from './entry';

/** A record in an arena. Its key and value follow it. */
@unmanaged
export class Stored {
  keyLength: u32;
  valueLength: u32;
  /** How often the record stands, or in a fold table the key's slot. */
  count: u32;
}

export const STORED_BYTES: usize = 12;

export function keyOf(record: Stored): usize {
  return changetype<usize>(record) + STORED_BYTES;
}

/** Records in [start, top), with an open-addressing table of each key's latest record. Mirrored by src/bytes/arena.ts. */
@unmanaged
export class Arena {
  start: usize;
  top: usize;
  end: usize;
  records: u32;
  /** Buckets of a 4-byte hash and a record's address; 0 is empty. At most half are in use. */
  buckets: usize;
  bucketCount: u32;
  maxBuckets: u32;
  keys: u32;
  /** Takes the results of loads that exist only to warm the cache. */
  warmed: u32;
}

export function append(arena: Arena, entry: Entry, count: u32): Stored {
  const record = changetype<Stored>(arena.top);
  record.keyLength = entry.keyLength;
  record.valueLength = entry.valueLength;
  record.count = count;
  copyBytes(keyOf(record), entry.key, entry.keyLength);
  copyBytes(keyOf(record) + entry.keyLength, entry.value, entry.valueLength);
  arena.top += STORED_BYTES + entry.keyLength + entry.valueLength;
  arena.records++;
  return record;
}

/** The bucket that holds the key, or the empty one where it belongs. */
export function findBucket(arena: Arena, key: usize, length: u32, hash: u32): usize {
  const mask = arena.bucketCount - 1;
  let index = hash;
  while (true) {
    const bucket = arena.buckets + ((<usize>(index++ & mask)) << 3);
    const address = load<u32>(bucket, 4);
    if (address === 0) return bucket;
    if (load<u32>(bucket) !== hash) continue;
    const record = changetype<Stored>(address);
    if (record.keyLength === length && sameBytes(keyOf(record), key, length)) return bucket;
  }
}

export function recordIn(bucket: usize): Stored {
  return changetype<Stored>(load<u32>(bucket, 4));
}

export function isEmpty(bucket: usize): bool {
  return load<u32>(bucket, 4) === 0;
}

export function setBucket(arena: Arena, bucket: usize, hash: u32, record: Stored): void {
  if (isEmpty(bucket)) arena.keys++;
  store<u32>(bucket, hash);
  store<u32>(bucket, changetype<u32>(record), 4);
}

/** Makes the table `bucketCount` large, and enters every record in it. */
export function rebuildTable(arena: Arena, bucketCount: u32): void {
  arena.bucketCount = bucketCount;
  arena.keys = 0;
  memory.fill(arena.buckets, 0, (<usize>bucketCount) << 3);
  for (let at = arena.start; at < arena.top;) {
    const record = changetype<Stored>(at);
    const hash = hashBytes(keyOf(record), record.keyLength);
    setBucket(arena, findBucket(arena, keyOf(record), record.keyLength, hash), hash, record);
    at += STORED_BYTES + record.keyLength + record.valueLength;
  }
}

export function hasRoomForKey(arena: Arena): bool {
  return arena.keys < arena.bucketCount >> 1;
}

/** Hashes the entries' keys, grows the table to take them if it may, and pulls what they will meet into the cache. */
export function prepareLookups(arena: Arena, entries: usize, from: u32, count: u32): void {
  while (arena.keys + count > arena.bucketCount >> 1 && arena.bucketCount < arena.maxBuckets) {
    rebuildTable(arena, min(arena.bucketCount << 2, arena.maxBuckets));
  }
  for (let i = from; i < count; i++) {
    const entry = entryAt(entries, i);
    entry.hash = hashBytes(entry.key, entry.keyLength);
  }
  // No load in these loops waits for another, so their cache misses overlap.
  const buckets = arena.buckets;
  const mask = arena.bucketCount - 1;
  for (let i = from; i < count; i++) {
    const entry = entryAt(entries, i);
    entry.slot = load<u32>(buckets + ((<usize>(entry.hash & mask)) << 3), 4);
  }
  let warmed: u32 = 0;
  for (let i = from; i < count; i++) warmed += load<u32>(entryAt(entries, i).slot, 8);
  arena.warmed = warmed;
}

/** Gives each entry its key's slot, numbering new keys in order. Returns the first entry for which there is no room. */
export function assignSlots(arena: Arena, entries: usize, from: u32, count: u32): u32 {
  prepareLookups(arena, entries, from, count);
  for (let i = from; i < count; i++) {
    const entry = entryAt(entries, i);
    const bucket = findBucket(arena, entry.key, entry.keyLength, entry.hash);
    if (isEmpty(bucket)) {
      if (!hasRoomForKey(arena) || STORED_BYTES + entry.keyLength > arena.end - arena.top) return i;
      setBucket(arena, bucket, entry.hash, append(arena, entry, arena.records));
    }
    entry.slot = recordIn(bucket).count;
  }
  return count;
}
