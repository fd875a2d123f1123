import { isAscii, isUtf8 } from 'node:buffer';
import { type Batch, KEY, KEY_LENGTH } from '../bytes/batch.ts';
import { MrError } from '../errors.ts';
import type { Records, TaskInput } from '../task/streams.ts';
import type { FileSplit } from './input-file.ts';
import { LineReader, type ReaderScope } from './line-reader.ts';

/** Larger strings go to a part of V8's heap that is slow to allocate. */
const STRETCH_BYTES = 64 * 1024;

/** Decodes lines from `from` on, up to STRETCH_BYTES or else one. They must lie in the heap in order. */
function decodeStretch(batch: Batch, from: number, refuse: (index: number) => Error): string[] {
  const start = batch.get(from, KEY);
  const endOf = (index: number): number => batch.get(index, KEY) + batch.get(index, KEY_LENGTH);
  let to = batch.count;
  while (to > from + 1 && endOf(to - 1) - start > STRETCH_BYTES) to = Math.ceil((from + to) / 2);
  const bytes = batch.heap.view(start, endOf(to - 1) - start);
  if (isAscii(bytes)) return sliceLines(bytes.toString('latin1'), batch, from, to);
  const isValid = isUtf8(bytes);
  const lines: string[] = [];
  for (let index = from; index < to; index++) {
    if (!isValid && !isUtf8(batch.key(index))) throw refuse(index);
    lines.push(batch.heap.bytes.toString(undefined, batch.get(index, KEY), endOf(index)));
  }
  return lines;
}

/** One native call decodes all the lines; each is then a slice of that text, whose characters are its bytes. */
function sliceLines(text: string, batch: Batch, from: number, to: number): string[] {
  const origin = batch.get(from, KEY);
  const lines: string[] = [];
  for (let index = from; index < to; index++) {
    const start = batch.get(index, KEY) - origin;
    lines.push(text.slice(start, start + batch.get(index, KEY_LENGTH)));
  }
  return lines;
}

export function textInput(splits: readonly FileSplit[], scope: ReaderScope): TaskInput {
  const reader = new LineReader(scope, 'auto');
  const notText = (index: number): MrError =>
    new MrError('MR_INPUT', `${reader.placeOf(index)} is not valid UTF-8. Name its encoding with --encoding.`);
  return {
    keyed: false,
    async *batches() {
      for (const split of splits) yield* reader.read(split);
    },
    async *records(): AsyncGenerator<Records> {
      for (const split of splits) {
        for await (const batch of reader.read(split)) {
          for (let next = 0; next < batch.count;) {
            const from = next;
            const items = decodeStretch(batch, from, notText);
            next += items.length;
            yield {
              items,
              file: split.file.name,
              offsetOf: (index) => reader.offsetOf(batch, from + index),
              placeOf: (index) => reader.placeOf(from + index),
            };
          }
        }
      }
    },
  };
}
