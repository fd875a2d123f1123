import type { Batch } from '../bytes/batch.ts';
import type { ByteWindow } from '../bytes/byte-window.ts';
import type { Heap } from '../bytes/heap.ts';
import { type KeyFields, type LineEndings, LineJoiner, LineScanner, keySplitter } from '../bytes/lines.ts';

const CHUNK_BYTES = 128 * 1024;

/** Turns records into what a program reads. A chunk is valid until the next is asked for. */
export interface RecordEncoder {
  chunks(batch: Batch): Iterable<Uint8Array>;
  rest(): Uint8Array;
}

/** Takes whole records out of what a program has written. */
export interface RecordDecoder {
  next(atEnd: boolean): Batch | undefined;
}

/** How records cross a program's pipes. */
export interface Protocol {
  encoder(heap: Heap): RecordEncoder;
  decoder(heap: Heap, window: ByteWindow): RecordDecoder;
}

/** `separator` stands between the key and the value that the program reads; `fields` cuts the lines that it writes. */
export function lineProtocol(separator: Uint8Array, endings: LineEndings, fields: KeyFields): Protocol {
  return {
    encoder: (heap) => new LineJoiner(heap, separator, CHUNK_BYTES),
    decoder(heap, window) {
      const scanner = new LineScanner(heap, window, endings);
      const splitKeys = keySplitter(heap, fields);
      return {
        next(atEnd) {
          const batch = scanner.next(atEnd);
          if (batch) splitKeys(batch);
          return batch;
        },
      };
    },
  };
}
