// A record in a block: varint key length, varint (value length * 2 + has repeat), varint repeat if any, key, value.
import { MAX_RECORD_HEADER_BYTES } from './constants';
import { compareBytes, copyBytes } from './bytes';
import { Entry, entryAt, stopAt } from './entry';

function writeVarint(at: usize, value: u32): usize {
  for (; value >= 0x80; value >>= 7) store<u8>(at++, value | 0x80);
  store<u8>(at, value);
  return at + 1;
}

/** The value in the low half, and the address after it in the high half. */
function readVarint(at: usize): u64 {
  let value = <u32>load<u8>(at++);
  if (value >= 0x80) {
    value &= 0x7f;
    for (let shift: u32 = 7, byte: u32 = 0x80; byte >= 0x80; shift += 7) {
      byte = load<u8>(at++);
      value |= (byte & 0x7f) << shift;
    }
  }
  return ((<u64>at) << 32) | value;
}

/** Packs entries into [at, end) while they fit and belong to `partition`. Returns the first one left. */
export function packRecords(entries: usize, from: u32, count: u32, partition: u32, at: usize, end: usize): u32 {
  let index = from;
  for (; index < count; index++) {
    const entry = entryAt(entries, index);
    if (entry.tag !== partition || <u32>MAX_RECORD_HEADER_BYTES + entry.keyLength + entry.valueLength > end - at) break;
    at = writeVarint(at, entry.keyLength);
    at = writeVarint(at, (entry.valueLength << 1) | <u32>(entry.repeat > 1));
    if (entry.repeat > 1) at = writeVarint(at, entry.repeat);
    copyBytes(at, entry.key, entry.keyLength);
    at += entry.keyLength;
    copyBytes(at, entry.value, entry.valueLength);
    at += entry.valueLength;
  }
  stopAt(at);
  return index;
}

/** Points `entry` at the record at `at`, and returns the address of the next. */
export function unpackRecord(at: usize, entry: Entry): usize {
  const keyLength = readVarint(at);
  let last = readVarint(<usize>(keyLength >> 32));
  entry.keyLength = <u32>keyLength;
  entry.valueLength = <u32>last >> 1;
  entry.repeat = 1;
  if (last & 1) {
    last = readVarint(<usize>(last >> 32));
    entry.repeat = <u32>last;
  }
  entry.key = <usize>(last >> 32);
  entry.value = entry.key + entry.keyLength;
  return entry.value + entry.valueLength;
}

/** The first record of the sorted block [at, end) whose key is not below `key`. Overwrites `probe`. */
export function lowerBound(at: usize, end: usize, key: usize, keyLength: u32, probe: Entry): usize {
  while (at < end) {
    const next = unpackRecord(at, probe);
    if (compareBytes(probe.key, probe.keyLength, key, keyLength) >= 0) break;
    at = next;
  }
  return at;
}
