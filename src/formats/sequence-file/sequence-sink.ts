import { type Batch, REPEAT } from '../../bytes/batch.ts';
import { appendBytes } from '../../fs/files.ts';
import type { ByteSink } from '../../operator/streams.ts';
import { type Pair, type SequenceLayout, SequenceWriter } from './container.ts';

/** Compressing is asynchronous, so records wait as copies until the sink may rest. */
export function sequenceSink(file: string, layout: SequenceLayout): ByteSink {
  const writer = new SequenceWriter(layout);
  const waiting: [pair: Pair, times: number][] = [];
  const drain = async (): Promise<void> => {
    function* pairs(): Generator<Pair> {
      for (const [pair, times] of waiting.splice(0)) for (let left = times; left > 0; left--) yield pair;
    }
    for await (const bytes of writer.write(pairs())) appendBytes(file, bytes);
  };
  return {
    write(batch: Batch) {
      for (let index = 0; index < batch.count; index++) {
        waiting.push([[Buffer.from(batch.key(index)), Buffer.from(batch.value(index))], batch.get(index, REPEAT)]);
      }
    },
    rest: drain,
    async close() {
      await drain();
      appendBytes(file, await writer.end());
    },
  };
}
