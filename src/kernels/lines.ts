import { ENDINGS_ANY, ENDINGS_CR, ENDINGS_LF } from './constants';
import { copyBytes, sameBytes } from './bytes';
import { entryAt, stopAt } from './entry';

const LF: u8 = 10;
const CR: u8 = 13;

/**
 * Lists the whole lines of [start, end) as keys, without their endings, and stops at the first line not listed.
 * [start, from) is known to hold no ending.
 */
export function scanLines(start: usize, from: usize, end: usize, endings: u32, entries: usize, capacity: u32): u32 {
  const first = i8x16.splat(endings === ENDINGS_CR ? CR : LF);
  const second = i8x16.splat(endings === ENDINGS_LF ? LF : CR);
  let count: u32 = 0;
  for (let at = from; at < end && count < capacity; at += 16) {
    const bytes = v128.load(at);
    let marks = i8x16.bitmask(v128.or(i8x16.eq(bytes, first), i8x16.eq(bytes, second)));
    for (; marks !== 0 && count < capacity; marks &= marks - 1) {
      let lineEnd = at + <usize>ctz(marks);
      if (lineEnd >= end) break;
      let next = lineEnd + 1;
      if (endings === ENDINGS_LF) {
        if (load<u8>(lineEnd - 1) === CR && lineEnd > start) lineEnd--;
      } else if (endings === ENDINGS_ANY) {
        if (lineEnd < start) continue;
        if (load<u8>(lineEnd) === CR) {
          // The LF of a CRLF may be in the next read.
          if (next === end) break;
          if (load<u8>(next) === LF) next++;
        }
      }
      const entry = entryAt(entries, count++);
      entry.key = start;
      entry.keyLength = <u32>(lineEnd - start);
      entry.value = lineEnd;
      entry.valueLength = 0;
      entry.repeat = 1;
      entry.tag = 0;
      start = next;
    }
  }
  stopAt(start);
  return count;
}

/** The first `byte` in [at, end), or `end`. */
export function findByte(at: usize, end: usize, byte: u8): usize {
  const wanted = i8x16.splat(byte);
  for (; at < end; at += 16) {
    const marks = i8x16.bitmask(i8x16.eq(v128.load(at), wanted));
    if (marks !== 0) return min(end, at + <usize>ctz(marks));
  }
  return end;
}

/** The first whole separator in [at, end), or `end`. */
export function findSeparator(at: usize, end: usize, separator: usize, length: u32): usize {
  while (true) {
    at = findByte(at, end, load<u8>(separator));
    if (length === 1) return at;
    if (end - at < length) return end;
    if (sameBytes(at, separator, length)) return at;
    at++;
  }
}

/** Cuts lines into key and value at their `fields`th separator. The value starts `skip` bytes after the cut. */
export function splitKeys(entries: usize, count: u32, separator: usize, length: u32, fields: u32, skip: u32): void {
  for (let i: u32 = 0; i < count; i++) {
    const entry = entryAt(entries, i);
    const end = entry.key + entry.keyLength;
    let cut = findSeparator(entry.key, end, separator, length);
    for (let field: u32 = 1; field < fields && cut < end; field++) {
      cut = findSeparator(cut + length, end, separator, length);
    }
    const value = min(end, cut + skip);
    entry.keyLength = <u32>(cut - entry.key);
    entry.value = value;
    entry.valueLength = <u32>(end - value);
  }
}

/**
 * Writes `key separator value LF` into [at, end) from entry `from` on, counting each entry's repeats down.
 * Returns the first entry that is not wholly written.
 */
export function joinLines(
  entries: usize,
  from: u32,
  count: u32,
  separator: usize,
  separatorLength: u32,
  at: usize,
  end: usize,
): u32 {
  let index = from;
  for (; index < count; index++) {
    const entry = entryAt(entries, index);
    const length = entry.keyLength + separatorLength + entry.valueLength + 1;
    if (length > end - at) break;
    const line = at;
    copyBytes(at, entry.key, entry.keyLength);
    if (separatorLength > 0) copyBytes(at + entry.keyLength, separator, separatorLength);
    copyBytes(at + entry.keyLength + separatorLength, entry.value, entry.valueLength);
    at += length;
    store<u8>(at - 1, LF);
    let left = entry.repeat - 1;
    for (; left > 0 && length <= end - at; left--, at += length) copyBytes(at, line, length);
    entry.repeat = left;
    if (left > 0) break;
  }
  stopAt(at);
  return index;
}
