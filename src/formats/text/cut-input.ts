import { isUtf8 } from 'node:buffer';
import { MrError } from '../../base/errors.ts';
import type { Records, TaskInput } from '../../operator/streams.ts';
import type { ReaderScope } from '../format.ts';
import type { FileSplit } from '../input-file.ts';
import { batchesOf } from '../lines/line-batches.ts';
import type { RecordOptions } from '../record-options.ts';
import { type Cut, cutMarkedRecords, cutRecords } from './cut-records.ts';

/** A function gets each record as a string, and a command its bytes and a line feed. */
export function readCuts(splits: readonly FileSplit[], options: RecordOptions, scope: ReaderScope): TaskInput {
  const { recordDelimiter, recordBegin, recordEnd } = options;
  const cut = (split: FileSplit): AsyncIterable<Cut[]> =>
    recordDelimiter
      ? cutRecords(split, Buffer.from(recordDelimiter), scope)
      : cutMarkedRecords(split, Buffer.from(recordBegin!), Buffer.from(recordEnd!), scope);
  async function* lines(): AsyncGenerator<Uint8Array[][]> {
    for (const split of splits) for await (const cuts of cut(split)) yield cuts.map(({ bytes }) => [bytes]);
  }
  async function* records(): AsyncGenerator<Records> {
    for (const split of splits) {
      const { name } = split.file;
      for await (const cuts of cut(split)) {
        const placeOf = (index: number): string => `${name}, offset ${cuts[index]!.offset}`;
        const bad = cuts.findIndex(({ bytes }) => !isUtf8(bytes));
        if (bad >= 0) throw new MrError('MR_INPUT', `the record at ${placeOf(bad)} is not valid UTF-8.`);
        yield {
          items: cuts.map(({ bytes }) => bytes.toString()),
          file: name,
          offsetOf: (index) => cuts[index]!.offset,
          placeOf,
        };
      }
    }
  }
  return { keyed: false, records, batches: () => batchesOf(lines(), scope) };
}
