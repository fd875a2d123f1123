// Hadoop's other ways of cutting files into records, for any job: sequence files, XML spans and custom delimiters.
import { isUtf8 } from 'node:buffer';
import { BatchBuilder } from '../bytes/batch-builder.ts';
import type { Batch } from '../bytes/batch.ts';
import { CR, LF, TAB } from '../bytes/lines.ts';
import { type Pair, type SequenceHeader, readSequenceFile, readSequenceHeader } from './writables/sequence-file.ts';
import { NULL } from './writables/writables.ts';
import { MrError, errorMessage } from '../base/errors.ts';
import type { Records, TaskInput } from '../operator/streams.ts';
import { type Cut, cutMarkedRecords, cutRecords } from './cut-records.ts';
import type { FileFormat } from './formats.ts';
import { type FileSplit, checkUnchanged } from './input-file.ts';
import type { ReaderScope } from './line-reader.ts';

/** The records of a split of a sequence file, a few at a time. */
export async function* sequenceRecords(
  { file, start, length }: FileSplit,
  { pulse }: ReaderScope,
): AsyncGenerator<{ header: SequenceHeader; pairs: Pair[] }> {
  checkUnchanged(file);
  const header = await readSequenceHeader(file.path);
  for await (const pairs of readSequenceFile(file.path, header, start, start + length)) {
    yield { header, pairs };
    await pulse.breathe();
  }
  pulse.advance(length);
}

/** Each item of `lines` is the parts of one line. */
async function* batchesOf(lines: AsyncIterable<Uint8Array[][]>, { heap }: ReaderScope): AsyncGenerator<Batch> {
  const builder = new BatchBuilder(heap);
  for await (const some of lines) {
    for (const parts of some) {
      builder.begin();
      for (const part of parts) builder.writeBytes(part);
      builder.end(builder.position, 0);
      if (!builder.isFull) continue;
      yield builder.batch;
      builder.clear();
    }
  }
  if (builder.batch.count > 0) yield builder.batch;
}

/** A function gets `[key, value]`, and a command `key<TAB>value` as `hadoop fs -text` shows them. */
function sequenceInput(splits: readonly FileSplit[], scope: ReaderScope): TaskInput {
  const placeOf = ({ file, start }: FileSplit, index: number): string =>
    `${file.name}, record ${index + 1}${start > 0 ? ` after byte ${start}` : ''}`;
  async function* converted<T>(
    convert: (header: SequenceHeader, pair: Pair) => T,
  ): AsyncGenerator<Records & { items: T[] }> {
    for (const split of splits) {
      let count = 0;
      for await (const { header, pairs } of sequenceRecords(split, scope)) {
        const before = count;
        const items = pairs.map((pair, index) => {
          try {
            return convert(header, pair);
          } catch (error) {
            throw new MrError('MR_INPUT', `${placeOf(split, before + index)}: ${errorMessage(error)}.`);
          }
        });
        count += items.length;
        yield {
          items,
          file: split.file.name,
          offsetOf: () => undefined,
          placeOf: (index) => placeOf(split, before + index),
        };
      }
    }
  }
  const lineOf = (header: SequenceHeader, pair: Pair): Uint8Array[] => {
    const fields = [header.key, header.value].flatMap((type, column) =>
      type === NULL ? [] : [type.show(pair[column]!)],
    );
    if (fields.some((field) => field.includes(LF) || field.at(-1) === CR)) {
      throw new Error('it holds a line break, so a command would take it for two. Map it with a function');
    }
    return fields.flatMap((field, column) => (column > 0 ? [Uint8Array.of(TAB), field] : [field]));
  };
  async function* lines(): AsyncGenerator<Uint8Array[][]> {
    for await (const { items } of converted(lineOf)) yield items;
  }
  return {
    keyed: false,
    records: () => converted(({ key, value }, pair) => [key.value(pair[0]), value.value(pair[1])]),
    batches: () => batchesOf(lines(), scope),
  };
}

/** A function gets each record as a string, and a command its bytes and a line feed. */
function cutInput(
  splits: readonly FileSplit[],
  cut: (split: FileSplit) => AsyncIterable<Cut[]>,
  scope: ReaderScope,
): TaskInput {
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

/** For a format that `isHadoopFormat`. */
export function openHadoopFormat(splits: readonly FileSplit[], format: FileFormat, scope: ReaderScope): TaskInput {
  if (format.name === 'sequence') return sequenceInput(splits, scope);
  const [delimiter, begin, end] = [format.recordDelimiter, format.recordBegin, format.recordEnd].map((text) =>
    Buffer.from(text ?? ''),
  );
  const cut = (split: FileSplit): AsyncIterable<Cut[]> =>
    format.recordDelimiter ? cutRecords(split, delimiter, scope) : cutMarkedRecords(split, begin!, end!, scope);
  return cutInput(splits, cut, scope);
}
