// Hadoop's key-field comparator and partitioner. An ordered key is one segment for each spec, then the key itself,
// which breaks ties. A segment ends with its only 0 byte; a reversed one is complemented.
import { copyBytes } from './bytes';
import { Entry, entryAt } from './entry';
import { findByte, findSeparator } from './lines';

@unmanaged
export class Spec {
  startField: u32;
  startChar: u32;
  endField: u32;
  endChar: u32;
  numeric: u32;
  reverse: u32;
}

@unmanaged
export class KeyFields {
  separator: usize;
  separatorLength: u32;
  specs: usize;
  specCount: u32;
}

/** The most that a segment takes beyond two bytes for each of the key's. */
const SEGMENT_SLACK: u64 = 12;

// The first byte of a numeric segment. A positive number starts with POSITIVE plus its count of whole digits.
const NEGATIVE: u8 = 1;
const ZERO_OR_TEXT: u8 = 2;
const POSITIVE: u32 = 3;
const LONG_NUMBER: u32 = 0xfe;

function specAt(fields: KeyFields, index: u32): Spec {
  return changetype<Spec>(fields.specs + index * offsetof<Spec>());
}

function fieldEnd(fields: KeyFields, at: usize, end: usize): usize {
  const separator = fields.separator;
  const length = fields.separatorLength;
  return inline.always(findSeparator(at, end, separator, length));
}

/** Where the field `count` fields after the one at `at` starts, or 0 if the key has no such field. */
function skipFields(fields: KeyFields, at: usize, end: usize, count: u32): usize {
  for (; count > 0; count--) {
    at = inline.always(fieldEnd(fields, at, end));
    if (at === end) return 0;
    at += fields.separatorLength;
  }
  return at;
}

let rangeEnd: usize = 0;

/** The start of the bytes that a spec selects, or 0 if that lies beyond the key. Leaves their end in `rangeEnd`. */
function selectRange(fields: KeyFields, spec: Spec, key: usize, end: usize): usize {
  const skipped = spec.startField - 1;
  const field = inline.always(skipFields(fields, key, end, skipped));
  if (field === 0 || spec.startChar > end - field) return 0;
  const start = field + spec.startChar - 1;
  let last: usize = 0;
  if (spec.endField === spec.startField) last = field;
  else if (spec.endField > 0) last = skipFields(fields, key, end, spec.endField - 1);
  if (last === 0) last = end;
  else if (spec.endChar === 0) last = inline.always(fieldEnd(fields, last, end));
  else last += min<usize>(spec.endChar, end - last);
  rangeEnd = max(start, last);
  return start;
}

/** Bytes 0 and 1 become 1 2 and 1 3. An empty range is 1 1, so that it follows a missing one. */
function writeText(at: usize, end: usize, out: usize): usize {
  if (at === end) {
    store<u16>(out, 0x0101);
    return out + 2;
  }
  while (at < end) {
    const bytes = v128.load(at);
    v128.store(out, bytes);
    const plain = min<usize>(end - at, <usize>ctz(i8x16.bitmask(i8x16.lt_u(bytes, i8x16.splat(2))) | 0x10000));
    at += plain;
    out += plain;
    if (plain === 16 || at === end) continue;
    store<u8>(out, 1);
    store<u8>(out + 1, load<u8>(at++) + 2);
    out += 2;
  }
  return out;
}

function isDigit(at: usize, end: usize): bool {
  return at < end && <u32>load<u8>(at) - 0x30 < 10;
}

/** Two digits to a byte, from 2 to 111. */
function writeDigits(at: usize, end: usize, out: usize): usize {
  for (; at < end; at += 2) {
    const second: u32 = at + 1 < end ? <u32>load<u8>(at + 1) - 0x2f : 0;
    store<u8>(out++, 2 + (<u32>load<u8>(at) - 0x30) * 11 + second);
  }
  return out;
}

/** Every byte is from 2 to 254, so that a negative number can mirror them. */
function writeDigitCount(count: u32, out: usize): usize {
  store<u8>(out++, min(POSITIVE + count, LONG_NUMBER));
  if (POSITIVE + count < LONG_NUMBER) return out;
  for (let shift = 28; shift >= 0; shift -= 7) store<u8>(out++, 2 + ((count >> shift) & 0x7f));
  return out;
}

/** Hadoop orders what is not a number by its first byte, signed, and zero as the digit 0. */
function writeZeroOrText(first: u32, out: usize): usize {
  store<u8>(out, ZERO_OR_TEXT);
  store<u8>(out + 1, ((first ^ 0x80) >> 4) + 1);
  store<u8>(out + 2, (first & 15) + 1);
  return out + 3;
}

function writeNumber(start: usize, end: usize, out: usize): usize {
  let at = start;
  while (at < end && (load<u8>(at) === 0x20 || load<u8>(at) === 9)) at++;
  const negative = at < end && load<u8>(at) === 0x2d;
  if (negative) at++;
  const digits = at;
  while (at < end && load<u8>(at) === 0x30) at++;
  const whole = at;
  while (inline.always(isDigit(at, end))) at++;
  const wholeEnd = at;
  const fraction = at + 1;
  let fractionEnd = fraction;
  if (at < end && load<u8>(at) === 0x2e) {
    for (at = fraction; isDigit(at, end); at++) if (load<u8>(at) !== 0x30) fractionEnd = at + 1;
  }
  if (whole === wholeEnd && fraction === fractionEnd) {
    return writeZeroOrText(wholeEnd > digits || at > fraction ? 0x30 : load<u8>(start), out);
  }
  if (negative) store<u8>(out++, NEGATIVE);
  const magnitude = out;
  out = inline.always(writeDigitCount(<u32>(wholeEnd - whole), out));
  out = inline.always(writeDigits(whole, wholeEnd, out));
  out = inline.always(writeDigits(fraction, fractionEnd, out));
  if (!negative) return out;
  for (at = magnitude; at < out; at++) store<u8>(at, 0 - load<u8>(at));
  store<u8>(out, 0xff);
  return out + 1;
}

function writeOrderedKey(fields: KeyFields, entry: Entry, out: usize): usize {
  for (let index: u32 = 0; index < fields.specCount; index++) {
    const spec = specAt(fields, index);
    const segment = out;
    const start = selectRange(fields, spec, entry.key, entry.key + entry.keyLength);
    if (start !== 0 && spec.numeric) out = inline.always(writeNumber(start, rangeEnd, out));
    else if (start !== 0) out = inline.always(writeText(start, rangeEnd, out));
    store<u8>(out++, 0);
    if (spec.reverse) for (let at = segment; at < out; at += 16) v128.store(at, v128.not(v128.load(at)));
  }
  copyBytes(out, entry.key, entry.keyLength);
  return out + entry.keyLength;
}

/** The room that `orderKeys` may need for a batch. */
export function orderedKeyBytes(fields: KeyFields, entries: usize, count: u32): f64 {
  let bytes: u64 = 0;
  for (let i: u32 = 0; i < count; i++) bytes += entryAt(entries, i).keyLength;
  return <f64>(bytes + (2 * bytes + SEGMENT_SLACK * count) * fields.specCount);
}

/** Writes each entry's ordered key from `out` on, and points the entry at it. */
export function orderKeys(fields: KeyFields, entries: usize, count: u32, out: usize): void {
  for (let i: u32 = 0; i < count; i++) {
    const entry = entryAt(entries, i);
    const end = writeOrderedKey(fields, entry, out);
    entry.key = out;
    entry.keyLength = <u32>(end - out);
    out = end;
  }
}

/** Points each entry back at the plain key within its ordered key. */
export function restoreKeys(fields: KeyFields, entries: usize, count: u32): void {
  for (let i: u32 = 0; i < count; i++) {
    const entry = entryAt(entries, i);
    const end = entry.key + entry.keyLength;
    let at = entry.key;
    for (let index: u32 = 0; index < fields.specCount; index++) {
      const terminator: u8 = specAt(fields, index).reverse ? 0xff : 0;
      at = inline.always(findByte(at, end, terminator)) + 1;
    }
    entry.key = at;
    entry.keyLength = <u32>(end - at);
  }
}

function isAscii(at: usize, end: usize): bool {
  for (; at < end; at += 16) {
    const marks = i8x16.bitmask(v128.load(at));
    if (marks !== 0) return at + <usize>ctz(marks) >= end;
  }
  return true;
}

/** KeyFieldBasedPartitioner's hash of a key that is valid UTF-8, without its sign bit. */
export function hashKeyFields(fields: KeyFields, key: usize, length: u32): u32 {
  let hash: i32 = 0;
  for (let index: u32 = 0; index < fields.specCount; index++) {
    let at = selectRange(fields, specAt(fields, index), key, key + length);
    if (at === 0) continue;
    for (const end = rangeEnd; at < end; at++) hash = 31 * hash + load<i8>(at);
  }
  return hash & 0x7fffffff;
}

/** Tags entries with their partitions from `from` on. Stops at the first whose key is not ASCII, and returns it. */
export function placeByKeyFields(fields: KeyFields, entries: usize, from: u32, count: u32, partitions: u32): u32 {
  for (let i = from; i < count; i++) {
    const entry = entryAt(entries, i);
    if (!isAscii(entry.key, entry.key + entry.keyLength)) return i;
    entry.tag = hashKeyFields(fields, entry.key, entry.keyLength) % partitions;
  }
  return count;
}
