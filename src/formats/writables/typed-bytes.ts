import { MrError } from '../../base/errors.ts';
import { formatDouble, formatFloat } from './java-numbers.ts';
import { WireReader } from './wire.ts';

export const Code = {
  bytes: 0,
  byte: 1,
  boolean: 2,
  int: 3,
  long: 4,
  float: 5,
  double: 6,
  string: 7,
  vector: 8,
  list: 9,
  map: 10,
  endOfList: 255,
} as const;

const FIXED_SIZES = [undefined, 1, 1, 4, 8, 4, 8];
const MAX_DEPTH = 1000;

const hasLength = (code: number): boolean => code === Code.bytes || code === Code.string || (code >= 50 && code <= 200);

/** Calls `readItem` at each item of a vector, list or map; a map's keys and values alternate. */
function eachItem(reader: WireReader, code: number, readItem: () => void): void {
  if (code === Code.list) {
    while (reader.byte() !== Code.endOfList) {
      reader.at--;
      readItem();
    }
  } else if (code === Code.vector || code === Code.map) {
    for (let left = reader.int() * (code === Code.map ? 2 : 1); left > 0; left--) readItem();
  } else {
    throw new MrError('MR_INPUT', `${code} is not a typedbytes code`);
  }
}

/** Reads one value, and gives its whole encoding. */
export function readTypedBytes(reader: WireReader, depth = 0): Buffer {
  if (depth > MAX_DEPTH) throw new MrError('MR_INPUT', `typedbytes nest more than ${MAX_DEPTH} deep`);
  const start = reader.at;
  const code = reader.byte();
  const size = hasLength(code) ? reader.int() : FIXED_SIZES[code];
  if (size === undefined) eachItem(reader, code, () => readTypedBytes(reader, depth + 1));
  else reader.skip(size);
  return reader.bytes.subarray(start, reader.at);
}

const fold = (hashes: Iterable<number>, seed: number): number =>
  [...hashes].reduce((hash, next) => (Math.imul(31, hash) + next) | 0, seed);

/** The `hashCode()` of the Java object that an encoded value becomes. */
function javaHash(encoded: Buffer): number {
  const reader = new WireReader(encoded);
  const code = reader.byte();
  if (code === Code.string) {
    return fold(new Uint16Array(Uint8Array.from(Buffer.from(encoded.toString('utf8', 5), 'utf16le')).buffer), 0);
  }
  if (hasLength(code)) return fold(Int8Array.from(encoded.subarray(5)), 1);
  if (code === Code.byte) return encoded.readInt8(1);
  if (code === Code.boolean) return encoded[1] ? 1231 : 1237;
  if (FIXED_SIZES[code]) return reader.int() ^ (reader.done ? 0 : reader.int());
  const items: number[] = [];
  eachItem(reader, code, () => items.push(javaHash(readTypedBytes(reader))));
  if (code !== Code.map) return fold(items, 1);
  return items.reduce((sum, hash, index) => (index % 2 === 0 ? (sum + (hash ^ items[index + 1]!)) | 0 : sum), 0);
}

/** Hadoop prints a map from a java.util.HashMap, whose order is that of its buckets. */
function showMap(items: Buffer[]): string {
  const entries = new Map<string, { hash: number; text: string }>();
  for (let i = 0; i < items.length; i += 2) {
    const text = `${showTypedBytes(items[i]!)}=${showTypedBytes(items[i + 1]!)}`;
    entries.set(items[i]!.toString('latin1'), { hash: javaHash(items[i]!), text });
  }
  let buckets = 2 ** Math.ceil(Math.log2(Math.max(1, items.length / 2)));
  while (entries.size > buckets * 0.75) buckets *= 2;
  const bucket = ({ hash }: { hash: number }): number => (hash ^ (hash >>> 16)) & (buckets - 1);
  const ordered = [...entries.values()].sort((a, b) => bucket(a) - bucket(b));
  return `{${ordered.map(({ text }) => text).join(', ')}}`;
}

/** An encoded value as text output shows it. */
export function showTypedBytes(encoded: Buffer): string {
  const reader = new WireReader(encoded);
  const code = reader.byte();
  switch (code) {
    case Code.byte:
      return String(encoded.readInt8(1));
    case Code.boolean:
      return String(encoded[1] !== 0);
    case Code.int:
      return String(encoded.readInt32BE(1));
    case Code.long:
      return String(encoded.readBigInt64BE(1));
    case Code.float:
      return formatFloat(encoded.readFloatBE(1));
    case Code.double:
      return formatDouble(encoded.readDoubleBE(1));
    case Code.string:
      return encoded.toString('utf8', 5);
    default: {
      if (hasLength(code)) return encoded.toString('hex', 5);
      const items: Buffer[] = [];
      eachItem(reader, code, () => items.push(readTypedBytes(reader)));
      return code === Code.map ? showMap(items) : `[${items.map(showTypedBytes).join(', ')}]`;
    }
  }
}
