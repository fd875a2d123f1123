// Seeded sources of data, the same on every machine.
import { createCipheriv, createHash } from 'node:crypto';
import fs from 'node:fs';
import { cached } from '../harness/places.ts';

/** Raise this when any generator's output changes. */
const DATA_VERSION = 1;
const BATCH_RECORDS = 10_000;

/** The path of a data set, made on first use. */
export function dataSet(name: string, make: (target: string) => void): string {
  return cached(`data-v${DATA_VERSION}/${name}`, (target) => {
    console.error(`making ${name}`);
    make(target);
  });
}

/** Successive pseudo-random bytes: the key stream of AES in counter mode. */
export function randomBytes(seed: string): (length: number) => Buffer {
  const cipher = createCipheriv('aes-256-ctr', createHash('sha256').update(seed).digest(), Buffer.alloc(16));
  return (length) => cipher.update(Buffer.alloc(length));
}

/** Successive pseudo-random integers from 0 up to, but not including, `bound`. */
export function randomIntegers(seed: string): (bound: number) => number {
  const next = randomBytes(seed);
  let pool = next(1 << 16);
  let offset = 0;
  return (bound) => {
    if (offset === pool.length) [pool, offset] = [next(pool.length), 0];
    offset += 4;
    return Math.floor((pool.readUInt32LE(offset - 4) / 2 ** 32) * bound);
  };
}

/** Appends `count` records to a file, asking `batch` for some thousands at a time. */
export function appendBatches(
  file: string,
  count: number,
  batch: (first: number, length: number) => string | Buffer,
): void {
  for (let first = 0; first < count; first += BATCH_RECORDS) {
    fs.appendFileSync(file, batch(first, Math.min(BATCH_RECORDS, count - first)));
  }
}

export function appendLines(file: string, count: number, line: (index: number) => string): void {
  appendBatches(file, count, (first, length) => Array.from({ length }, (_, i) => `${line(first + i)}\n`).join(''));
}
