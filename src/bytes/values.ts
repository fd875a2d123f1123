import { createRequire } from 'node:module';
import type { Packr } from 'msgpackr';
import type { BatchBuilder } from './batch-builder.ts';
import { readText } from './text.ts';
import { ValueInspector } from './value-rules.ts';

// A value is a tag and what follows it, up to the end of the record.
const UNDEFINED = 0;
const INT32 = 1;
const DOUBLE = 2;
const STRING = 3;
const BUFFER = 4;
const MSGPACK = 5;
const V8 = 6;
/** This tag and those above it are the integers from 0. */
const SMALL_INTEGERS = 8;

const require = createRequire(import.meta.url);
const inspector = new ValueInspector();
let sharedPackr: Packr | undefined;

/** Loaded at the first value that needs it. Each value carries its own field names, so any task can read it. */
function packr(): Packr {
  sharedPackr ??= new (require('msgpackr') as typeof import('msgpackr')).Packr({
    useRecords: true,
    moreTypes: true,
    useBigIntExtension: true,
    copyBuffers: true,
    useToJSON: false,
  });
  return sharedPackr;
}

function v8(): typeof import('node:v8') {
  return process.getBuiltinModule('node:v8');
}

/** Refuses a value that would not come back as it went in. */
export function writeValue(out: BatchBuilder, value: unknown): void {
  if (typeof value === 'number') return writeNumber(out, value);
  if (typeof value === 'string' && value.isWellFormed()) {
    out.writeByte(STRING);
    return out.writeText(value);
  }
  if (value === undefined) return out.writeByte(UNDEFINED);
  if (Buffer.isBuffer(value)) return writeTagged(out, BUFFER, value);
  inspector.check(value);
  if (inspector.needsExactCodec) writeTagged(out, V8, v8().serialize(value));
  else writeTagged(out, MSGPACK, packr().pack(value));
}

function writeTagged(out: BatchBuilder, tag: number, bytes: Uint8Array): void {
  out.writeByte(tag);
  out.writeBytes(bytes);
}

function writeNumber(out: BatchBuilder, value: number): void {
  out.reserve(9);
  const { numbers, position } = out;
  if (!Object.is(value | 0, value)) {
    numbers.setUint8(position, DOUBLE);
    numbers.setFloat64(position + 1, value, true);
    out.position += 9;
  } else if (value >= 0 && value < 256 - SMALL_INTEGERS) {
    numbers.setUint8(position, SMALL_INTEGERS + value);
    out.position += 1;
  } else {
    numbers.setUint8(position, INT32);
    numbers.setInt32(position + 1, value, true);
    out.position += 5;
  }
}

/** The result shares nothing with `bytes`. */
export function readValue(bytes: Buffer, start: number, length: number): unknown {
  const tag = bytes[start]!;
  if (tag >= SMALL_INTEGERS) return tag - SMALL_INTEGERS;
  switch (tag) {
    case STRING:
      return readText(bytes, start + 1, start + length);
    case INT32:
      return bytes.readInt32LE(start + 1);
    case DOUBLE:
      return bytes.readDoubleLE(start + 1);
    case UNDEFINED:
      return undefined;
    case MSGPACK:
      return packr().unpack(bytes.subarray(start + 1, start + length));
    default: {
      const copy = Buffer.from(bytes.subarray(start + 1, start + length));
      return tag === BUFFER ? copy : v8().deserialize(copy);
    }
  }
}
