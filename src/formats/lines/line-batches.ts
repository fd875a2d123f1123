import { BatchBuilder } from '../../bytes/batch-builder.ts';
import type { Batch } from '../../bytes/batch.ts';
import type { ReaderScope } from '../format.ts';

/** Each item of `lines` is the parts of one line. */
export async function* batchesOf(lines: AsyncIterable<Uint8Array[][]>, { heap }: ReaderScope): AsyncGenerator<Batch> {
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
