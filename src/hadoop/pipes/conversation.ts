// One task's exchange with a Pipes program that has proved itself.
import { BatchBuilder } from '../../bytes/batch-builder.ts';
import { TAG } from '../../bytes/batch.ts';
import type { RecordEncoder } from '../../streaming/protocol.ts';
import type { TaskScope } from '../../operator/scope.ts';
import type { ByteSink } from '../../operator/streams.ts';
import { readWholeItems } from '../../formats/writables/wire.ts';
import type { Types } from '../../formats/writables/writables.ts';
import { recordEncoder } from '../operators/protocols.ts';
import { addPair } from '../operators/records.ts';
import { UNPLACED } from '../operators/shuffle-order.ts';
import type { Connection } from './listener.ts';
import { Down, type Message, protocolError, readMessage } from './messages.ts';

export function mapItems(): RecordEncoder {
  return recordEncoder((out, batch, index) =>
    out.vint(Down.mapItem).string(batch.key(index)).string(batch.value(index)),
  );
}

export function reduceGroups(): RecordEncoder {
  return recordEncoder((out, batch, index, isRepeat) => {
    if (batch.get(index, TAG) !== 0 && !isRepeat) out.vint(Down.reduceKey).string(batch.key(index));
    out.vint(Down.reduceValue).string(batch.value(index));
  });
}

/** A program that has gone is found out by its exit status, so a failed write only ends the sending. */
export async function sendInput(
  { socket }: Connection,
  messages: AsyncIterable<Uint8Array>,
  scope: TaskScope,
): Promise<void> {
  for await (const chunk of messages) {
    if (await new Promise((resolve) => socket.write(chunk, resolve))) return;
    scope.pulse.beat();
  }
}

export interface Destination {
  readonly sink: ByteSink;
  readonly types: Types;
  /** 0 where records are not partitioned. */
  readonly partitions: number;
}

/** Resolves to whether the program said DONE before it hung up. */
export async function receiveOutput({ input }: Connection, to: Destination, scope: TaskScope): Promise<boolean> {
  const builder = new BatchBuilder(scope.heap);
  const counters = new Map<number, { group: string; name: string }>();
  let done = false;
  const flush = (): void => {
    if (builder.batch.count > 0) to.sink.write(builder.batch);
    builder.clear();
  };
  const checked = (bytes: Buffer, column: 0 | 1): Buffer => {
    const type = to.types[column];
    if (type.size === undefined || type.size === bytes.length) return bytes;
    throw protocolError(`sent ${bytes.length} bytes as a ${type.className}, which has ${type.size}`);
  };
  const handle = (message: Message): void => {
    if (message.type === 'output') {
      const { partition = UNPLACED } = message;
      if (message.partition !== undefined && to.partitions > 0 && !(partition >= 0 && partition < to.partitions)) {
        throw protocolError(`chose partition ${partition}, but the job has ${to.partitions}, counted from 0`);
      }
      addPair(builder, checked(message.key, 0), checked(message.value, 1), 1, partition);
      if (builder.isFull) flush();
    } else if (message.type === 'increment') {
      const counter = counters.get(message.id);
      if (!counter) throw protocolError(`counted on counter ${message.id}, which it had not registered`);
      scope.counters.add(counter.group, counter.name, message.amount);
    } else if (message.type === 'register') {
      counters.set(message.id, message);
    } else if (message.type === 'status') {
      scope.notify({ type: 'status', text: message.text });
    }
    done ||= message.type === 'done';
  };
  // A reset connection is one more way of hanging up.
  for (let needed = 1; !done && (await input.fill(needed).catch(() => false));) {
    const read = readWholeItems(input.buffered, (reader) => handle(readMessage(reader)));
    input.take(read.used);
    needed = read.needed;
    if (needed > scope.maxRecordBytes) throw protocolError(`sent a message of over ${scope.maxRecordBytes} bytes`);
    scope.pulse.beat();
    await to.sink.rest?.();
  }
  flush();
  return done;
}
