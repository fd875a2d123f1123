// Ordering and placing records by fields of their keys. The work is in src/kernels/key-fields.ts.
import { isUtf8 } from 'node:buffer';
import { type Batch, KEY, KEY_LENGTH, TAG } from '../bytes/batch.ts';
import type { Heap } from '../bytes/heap.ts';
import type { Address } from '../bytes/kernels.ts';
import * as at from '../kernels/constants.ts';

/** One `-kF.C,F.C`. Fields and characters count from 1. An end of 0 is the end of the key, or of the field. */
export interface KeySpec {
  readonly startField: number;
  readonly startChar: number;
  readonly endField: number;
  readonly endChar: number;
  readonly numeric: boolean;
  readonly reverse: boolean;
}

export const WHOLE_KEY: KeySpec = {
  startField: 1,
  startChar: 1,
  endField: 0,
  endChar: 0,
  numeric: false,
  reverse: false,
};

export interface KeySpecs {
  /** Not empty. */
  readonly separator: string;
  readonly specs: readonly KeySpec[];
}

function describeToKernels(heap: Heap, { separator, specs }: KeySpecs): Address {
  const table = heap.allocateWords(specs.length * at.SPEC_WORDS);
  for (const [index, spec] of specs.entries()) {
    const words = table.words.subarray(index * at.SPEC_WORDS);
    words[at.SPEC_START_FIELD] = spec.startField;
    words[at.SPEC_START_CHAR] = spec.startChar;
    words[at.SPEC_END_FIELD] = spec.endField;
    words[at.SPEC_END_CHAR] = spec.endChar;
    words[at.SPEC_NUMERIC] = +spec.numeric;
    words[at.SPEC_REVERSE] = +spec.reverse;
  }
  const { address, bytes } = heap.copyOf(Buffer.from(separator));
  const fields = heap.allocateWords(at.FIELDS_WORDS);
  fields.words[at.FIELDS_SEPARATOR] = address;
  fields.words[at.FIELDS_SEPARATOR_LENGTH] = bytes.length;
  fields.words[at.FIELDS_SPECS] = table.address;
  fields.words[at.FIELDS_SPEC_COUNT] = specs.length;
  return fields.address;
}

/** Returns a function that replaces a batch's keys with ones whose byte order is that of the specs. */
export function keyOrderer(heap: Heap, specs: KeySpecs): (batch: Batch) => void {
  const fields = describeToKernels(heap, specs);
  let keys = heap.allocateAtLeast(0);
  return ({ address, count }) => {
    keys = heap.ensure(keys, heap.kernels.orderedKeyBytes(fields, address, count));
    heap.kernels.orderKeys(fields, address, count, keys.address);
  };
}

/** Undoes `keyOrderer`. */
export function keyRestorer(heap: Heap, specs: KeySpecs): (batch: Batch) => void {
  const fields = describeToKernels(heap, specs);
  return ({ address, count }) => heap.kernels.restoreKeys(fields, address, count);
}

/** Java makes one U+FFFD of an encoded surrogate, where JavaScript makes one of each byte. */
function decodeAsJava(bytes: Buffer): string {
  if (!bytes.includes(0xed)) return bytes.toString();
  return Buffer.from(bytes.toString('latin1').replaceAll(/\xed[\xa0-\xbf][\x80-\xbf]?/g, '\xff'), 'latin1').toString();
}

function hashCodeUnits(text: string): number {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = (Math.imul(31, hash) + text.charCodeAt(i)) | 0;
  return hash & 0x7fff_ffff;
}

/** Returns a function that tags a batch with the partitions of Hadoop's KeyFieldBasedPartitioner. */
export function keyFieldPlacer(heap: Heap, { separator, specs }: KeySpecs, partitions: number): (batch: Batch) => void {
  const { kernels } = heap;
  const fields = describeToKernels(heap, { separator, specs: specs.length > 0 ? specs : [WHOLE_KEY] });
  let repaired = heap.allocateAtLeast(0);
  const hashBeyondAscii = (batch: Batch, index: number): number => {
    const key = batch.key(index);
    if (specs.length === 0) return hashCodeUnits(decodeAsJava(key));
    if (isUtf8(key)) return kernels.hashKeyFields(fields, batch.get(index, KEY), batch.get(index, KEY_LENGTH));
    repaired = heap.ensure(repaired, 3 * key.length);
    return kernels.hashKeyFields(fields, repaired.address, repaired.bytes.write(decodeAsJava(key)));
  };
  return (batch) => {
    for (let index = 0; ; index++) {
      index = kernels.placeByKeyFields(fields, batch.address, index, batch.count, partitions);
      if (index === batch.count) return;
      batch.set(index, TAG, hashBeyondAscii(batch, index) % partitions);
    }
  };
}
