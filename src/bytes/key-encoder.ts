import { types } from 'node:util';
import type { BatchBuilder } from './batch-builder.ts';
import { checkKey } from './key-rules.ts';
import * as Shape from './key-shape.ts';
import * as Tag from '../kernels/key-tags.ts';
import type { Key } from './key.ts';

/** Above this length a native call is faster than a loop. */
const SHORT_TEXT = 48;

/** Writes a key in the encoding of key-tags.ts, and notes its types in `shape`. */
export function writeKey(out: BatchBuilder, key: unknown, shape: Shape.KeyShape): void {
  if (typeof key === 'string' && shape.types === Shape.STRING && writePlainString(out, key)) return;
  checkKey(key);
  writeChecked(out, key, shape);
}

export function invertFrom(out: BatchBuilder, start: number): void {
  const { bytes, position } = out;
  for (let at = start; at < position; at++) bytes[at] = ~bytes[at]!;
}

/** Writes a short ASCII string that needs no escapes, or returns false having written nothing. */
function writePlainString(out: BatchBuilder, text: string): boolean {
  const { length } = text;
  if (length > SHORT_TEXT) return false;
  out.reserve(length + 2);
  const { bytes, position } = out;
  bytes[position] = Tag.TAG_STRING;
  let outside = 0;
  for (let index = 0; index < length; index++) {
    const unit = text.charCodeAt(index);
    bytes[position + 1 + index] = unit;
    outside |= unit | (unit - 2);
  }
  if ((outside & ~0x7f) !== 0) return false;
  bytes[position + 1 + length] = Tag.END;
  out.position = position + length + 2;
  return true;
}

function writeChecked(out: BatchBuilder, key: Key, shape: Shape.KeyShape): void {
  if (typeof key === 'string') {
    Shape.noteTypes(shape, Shape.STRING);
    if (!writePlainString(out, key)) writeString(out, key);
  } else if (typeof key === 'number') {
    Shape.noteTypes(shape, Shape.NUMBER);
    writeDouble(out, Tag.TAG_NUMBER, key);
    out.writeByte(0);
  } else if (Array.isArray(key)) {
    Shape.noteTypes(shape, Shape.TUPLE);
    out.writeByte(Tag.TAG_TUPLE);
    for (let index = 0; index < key.length; index++) writeChecked(out, key[index], Shape.elementShape(shape, index));
    out.writeByte(Tag.END);
  } else if (key === null) {
    out.writeByte(Tag.TAG_NULL);
  } else if (typeof key === 'boolean') {
    Shape.noteTypes(shape, Shape.BOOLEAN);
    out.writeByte(key ? Tag.TAG_TRUE : Tag.TAG_FALSE);
  } else if (typeof key === 'bigint') {
    Shape.noteTypes(shape, Shape.BIGINT);
    writeBigint(out, key);
  } else if (types.isDate(key)) {
    Shape.noteTypes(shape, Shape.DATE);
    writeDouble(out, Tag.TAG_DATE, key.getTime());
  } else {
    Shape.noteTypes(shape, Shape.BYTES);
    writeEscaped(out, Tag.TAG_BYTES, key as Uint8Array);
  }
}

function writeString(out: BatchBuilder, text: string): void {
  if (text.includes('\u0000') || text.includes('\u0001')) return writeEscaped(out, Tag.TAG_STRING, Buffer.from(text));
  out.writeByte(Tag.TAG_STRING);
  out.writeText(text);
  out.writeByte(Tag.END);
}

function writeEscaped(out: BatchBuilder, tag: number, source: Uint8Array): void {
  out.reserve(source.length * 2 + 2);
  const { bytes } = out;
  let at = out.position;
  bytes[at++] = tag;
  for (const byte of source) {
    if (byte <= Tag.ESCAPE) bytes[at++] = Tag.ESCAPE;
    bytes[at++] = byte <= Tag.ESCAPE ? byte + 1 : byte;
  }
  bytes[at++] = Tag.END;
  out.position = at;
}

function writeDouble(out: BatchBuilder, tag: number, value: number): void {
  out.reserve(9);
  const { numbers, position } = out;
  numbers.setUint8(position, tag);
  // Adding 0 turns -0 into 0.
  numbers.setFloat64(position + 1, value + 0);
  const flip = value < 0 ? -1 : 0;
  numbers.setInt32(position + 1, numbers.getInt32(position + 1) ^ (flip | 0x8000_0000));
  numbers.setInt32(position + 5, numbers.getInt32(position + 5) ^ flip);
  out.position = position + 9;
}

function writeBigint(out: BatchBuilder, value: bigint): void {
  const excessBits = BigInt(Math.max(0, (value < 0n ? -value : value).toString(2).length - 53));
  const floor = (value >> excessBits) << excessBits;
  writeDouble(out, Tag.TAG_NUMBER, Number(floor));
  const digits = floor === value ? '' : (value - floor).toString(16);
  const remainder = Buffer.from(digits.length % 2 === 0 ? digits : `0${digits}`, 'hex');
  out.writeByte(remainder.length);
  out.writeBytes(remainder);
}
