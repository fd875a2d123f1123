// Lines of `key<TAB>value` to sort. Values are random too, so compression gains nothing.
import { runNow, shell } from '../harness/commands.ts';
import { appendBatches, dataSet, randomBytes } from './generate.ts';

export interface RecordShape {
  lineBytes?: number;
  keyBytes?: number;
  /** How many leading bytes are the same in the keys that share them. */
  sharedBytes?: number;
  /** Every nth key has the shared bytes. */
  sharedEvery?: number;
}

/** By default, 100-byte lines with random 10-byte keys. */
export function randomRecords(records: number, shape: RecordShape = {}): string {
  const { lineBytes = 100, keyBytes = 10, sharedBytes = 0, sharedEvery = 1 } = shape;
  const count = Math.ceil(records);
  return dataSet(`records-${[count, lineBytes, keyBytes, sharedBytes, sharedEvery].join('-')}.txt`, (file) => {
    const next = randomBytes('records');
    const characters = (length: number): Buffer =>
      Buffer.from(next(Math.ceil(length * 0.75)).toString('base64url'), 'latin1').subarray(0, length);
    const shared = characters(sharedBytes);
    appendBatches(file, count, (first, length) => {
      const lines = characters(length * lineBytes);
      for (let i = 0, start = 0; i < length; i++, start += lineBytes) {
        if (sharedBytes > 0 && (first + i) % sharedEvery === 0) lines.set(shared, start);
        lines[start + keyBytes] = 0x09;
        lines[start + lineBytes - 1] = 0x0a;
      }
      return lines;
    });
  });
}

export function orderedRecords(records: number, order: 'ascending' | 'descending'): string {
  const flags = order === 'descending' ? '-r' : '';
  return dataSet(`records-${Math.ceil(records)}-${order}.txt`, (file) =>
    runNow(shell(`sort ${flags} -S 256M "$1" > "$2"`, randomRecords(records), file)),
  );
}
