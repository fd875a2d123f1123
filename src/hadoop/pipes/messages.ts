// The Hadoop Pipes wire protocol. A message is a vint code and its fields, with no outer length.
import { createHmac } from 'node:crypto';
import { MrError } from '../../base/errors.ts';
import { type WireReader, WireWriter } from '../../formats/writables/wire.ts';

/** To the program. */
export const Down = {
  start: 0,
  setJobConf: 1,
  setInputTypes: 2,
  runMap: 3,
  mapItem: 4,
  runReduce: 5,
  reduceKey: 6,
  reduceValue: 7,
  close: 8,
  authenticate: 10,
} as const;

/** From the program. */
export type Message =
  | { readonly type: 'output'; readonly partition?: number; readonly key: Buffer; readonly value: Buffer }
  | { readonly type: 'status' | 'answer'; readonly text: string }
  | { readonly type: 'progress' | 'done' }
  | { readonly type: 'register'; readonly id: number; readonly group: string; readonly name: string }
  | { readonly type: 'increment'; readonly id: number; readonly amount: bigint };

const PROTOCOL_VERSION = 0;

export function protocolError(problem: string): MrError {
  return new MrError('MR_COMMAND_FAILED', `the Pipes program ${problem}.`);
}

export function readMessage(reader: WireReader): Message {
  const code = reader.vint();
  switch (code) {
    case 50:
      return { type: 'output', key: reader.string(), value: reader.string() };
    case 51:
      return { type: 'output', partition: reader.vint(), key: reader.string(), value: reader.string() };
    case 52:
      return { type: 'status', text: reader.string().toString() };
    case 53:
      reader.skip(4);
      return { type: 'progress' };
    case 54:
      return { type: 'done' };
    case 55:
      return {
        type: 'register',
        id: reader.vint(),
        group: reader.string().toString(),
        name: reader.string().toString(),
      };
    case 56:
      return { type: 'increment', id: reader.vint(), amount: reader.vlong() };
    case 57:
      return { type: 'answer', text: reader.string().toString() };
    default:
      throw protocolError(`sent the unknown message code ${code}`);
  }
}

export function sign(secret: Buffer, message: string): string {
  return createHmac('sha1', secret).update(message).digest('base64');
}

export function startMessages(properties: Readonly<Record<string, string>>): WireWriter {
  const strings = Object.entries(properties).flat();
  const out = new WireWriter().vint(Down.start).vint(PROTOCOL_VERSION).vint(Down.setJobConf).vint(strings.length);
  for (const text of strings) out.string(text);
  return out;
}

/** A FileSplit as Hadoop serialises it. */
export function splitBytes(uri: string, start: number, length: number): Buffer {
  return new WireWriter().string(uri).long(BigInt(start)).long(BigInt(length)).drain();
}
