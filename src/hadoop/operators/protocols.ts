// How records cross the pipes of a streaming command, for each `-io`.
import { BATCH_CAPACITY, Batch, KEY, KEY_LENGTH, REPEAT, VALUE, VALUE_LENGTH } from '../../bytes/batch.ts';
import type { ByteWindow } from '../../bytes/byte-window.ts';
import type { Heap } from '../../bytes/heap.ts';
import { LineScanner, NO_SEPARATOR } from '../../bytes/lines.ts';
import { MrError, errorMessage } from '../../base/errors.ts';
import { type Protocol, type RecordDecoder, type RecordEncoder, lineProtocol } from '../../streaming/protocol.ts';
import { readTypedBytes } from '../../formats/writables/typed-bytes.ts';
import { OutOfBytes, WireReader, WireWriter } from '../../formats/writables/wire.ts';
import { TEXT, type Types, type Writable } from '../../formats/writables/writables.ts';
import type { CommandStage } from '../options/settings.ts';
import { type Change, type Changes, dropValues, rewrite, textAt } from './records.ts';

const CHUNK_BYTES = 128 * 1024;

/** An encoder that writes one record at a time. */
export function recordEncoder(
  write: (out: WireWriter, batch: Batch, index: number, isRepeat: boolean) => void,
): RecordEncoder {
  const out = new WireWriter();
  return {
    *chunks(batch) {
      for (let index = 0; index < batch.count; index++) {
        for (let done = 0; done < batch.get(index, REPEAT); done++) {
          write(out, batch, index, done > 0);
          if (out.length >= CHUNK_BYTES) yield out.drain();
        }
      }
    },
    rest: () => out.drain(),
  };
}

function binaryEncoder(io: 'rawbytes' | 'typedbytes', [key, value]: Types): RecordEncoder {
  const writeDatum = (out: WireWriter, type: Writable, payload: Buffer): WireWriter => {
    if (io === 'typedbytes') return out.raw(type.typedBytes(payload));
    const bytes = type === TEXT ? type.serialise(payload) : payload;
    return out.int(bytes.length).raw(bytes);
  };
  return recordEncoder((out, batch, index) =>
    writeDatum(writeDatum(out, key, batch.key(index)), value, batch.value(index)),
  );
}

function binaryDecoder(io: 'rawbytes' | 'typedbytes', heap: Heap, window: ByteWindow): RecordDecoder {
  const batch = new Batch(heap);
  const readDatum = (reader: WireReader): Buffer =>
    io === 'rawbytes' ? reader.take(reader.int()) : readTypedBytes(reader);
  const malformed = (problem: string): MrError =>
    new MrError('MR_COMMAND_FAILED', `the command's output is not ${io} at offset ${window.offset}: ${problem}.`);
  let needed = 1;
  return {
    next(atEnd) {
      batch.count = 0;
      while (batch.count < BATCH_CAPACITY && window.length >= needed) {
        const reader = new WireReader(window.held());
        try {
          const [key, value] = [readDatum(reader), readDatum(reader)];
          batch.add(key.byteOffset, key.length, value.byteOffset, value.length, 0);
          window.consume(reader.at);
          needed = 1;
        } catch (error) {
          if (!(error instanceof OutOfBytes)) throw malformed(errorMessage(error));
          needed = error.needed;
        }
      }
      if (batch.count > 0) return batch;
      if (atEnd && window.length > 0) throw malformed('it ends inside a record');
      return undefined;
    },
  };
}

/** A combiner's line that has fewer fields than a key may have was a short key, a separator and a value. */
function shortKeyRepair(separator: Buffer, fields: number): Change {
  const text = separator.toString('latin1');
  return () => (batch) => {
    for (let index = 0; index < batch.count; index++) {
      const [key, keyLength] = [batch.get(index, KEY), batch.get(index, KEY_LENGTH)];
      const wasCut = batch.get(index, VALUE) > key + keyLength;
      const at = wasCut || fields === 1 ? -1 : batch.key(index).lastIndexOf(text, undefined, 'latin1');
      if (at < 0) continue;
      batch.set(index, KEY_LENGTH, at);
      batch.set(index, VALUE, key + at + separator.length);
      batch.set(index, VALUE_LENGTH, keyLength - at - separator.length);
    }
  };
}

/** The longest of `keys` that starts the line and has a separator after it, and where the rest begins. */
function cutAfterKey(
  line: string,
  keys: ReadonlySet<string>,
  separators: string[],
  longest: number,
): [keyEnd: number, valueStart: number] | undefined {
  for (let at = Math.min(longest, line.length); at >= 0; at--) {
    const separator = separators.find((text) => line.startsWith(text, at));
    if (separator !== undefined && keys.has(line.slice(0, at))) return [at, at + separator.length];
  }
  return undefined;
}

/** Notes the keys that a combiner reads, and cuts its lines after them. A line with a new key keeps its cut. */
function inputKeyCutting({ input, output }: CommandStage): { note: Change; cut: Change } {
  const separators = [output.separator, input.separator].map((text) => Buffer.from(text).toString('latin1'));
  // A thread runs one combiner at a time, and each run starts afresh.
  let keys = new Set<string>();
  let longest = 0;
  return {
    note() {
      [keys, longest] = [new Set(), 0];
      return (batch) => {
        for (let index = 0; index < batch.count; index++) {
          keys.add(textAt(batch, index, KEY));
          longest = Math.max(longest, batch.get(index, KEY_LENGTH));
        }
      };
    },
    cut: (heap) => (batch) => {
      for (let index = 0; index < batch.count; index++) {
        const start = batch.get(index, KEY);
        const end = Math.max(
          start + batch.get(index, KEY_LENGTH),
          batch.get(index, VALUE) + batch.get(index, VALUE_LENGTH),
        );
        const found = cutAfterKey(heap.bytes.toString('latin1', start, end), keys, separators, longest);
        if (!found) continue;
        batch.set(index, KEY_LENGTH, found[0]);
        batch.set(index, VALUE, start + found[1]);
        batch.set(index, VALUE_LENGTH, end - start - found[1]);
      }
    },
  };
}

export interface Framing {
  readonly before: Changes;
  readonly protocol: Protocol;
  readonly after: Changes;
}

/** `types` are those of the command's input. */
export function framingOf(stage: CommandStage, types: Types, isCombiner: boolean): Framing {
  const { input, output } = stage;
  const byInputKeys = stage.cutsAfterInputKeys ? inputKeyCutting(stage) : undefined;
  const [key, value] = input.valueOnly ? [types[1], TEXT] : types;
  const isLines = input.io === 'text' || input.io === 'keyonlytext';
  const keyOnly = input.io === 'keyonlytext' || input.valueOnly;
  const separator = Buffer.from(output.separator);
  const fields = { separator, fields: output.fields, keepSeparator: false };
  const lines = lineProtocol(keyOnly ? NO_SEPARATOR : Buffer.from(input.separator), 'any', fields);
  return {
    before: [
      byInputKeys?.note,
      isLines && !key.isBytes && rewrite(KEY, (payload) => key.show(payload)),
      isLines && !keyOnly && !value.isBytes && rewrite(VALUE, (payload) => value.show(payload)),
      input.io === 'keyonlytext' && (() => dropValues),
    ],
    protocol: {
      encoder: (heap) =>
        input.io === 'rawbytes' || input.io === 'typedbytes' ? binaryEncoder(input.io, types) : lines.encoder(heap),
      decoder(heap, window) {
        if (output.io === 'text') return lines.decoder(heap, window);
        return output.io === 'keyonlytext'
          ? new LineScanner(heap, window, 'any')
          : binaryDecoder(output.io, heap, window);
      },
    },
    after: [byInputKeys?.cut ?? (isCombiner && output.io === 'text' && shortKeyRepair(separator, output.fields))],
  };
}
