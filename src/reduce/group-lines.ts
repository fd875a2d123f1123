import { BatchBuilder } from '../bytes/batch-builder.ts';
import type { Batch } from '../bytes/batch.ts';
import { describe } from '../base/describe.ts';
import type { Combine } from '../combiner/aggregator.ts';
import { addLine } from '../operator/conversions.ts';
import { locate } from '../operator/located-error.ts';
import { pairText } from '../operator/pair-text.ts';
import type { TaskScope } from '../operator/scope.ts';
import type { GroupCursor } from './group-cursor.ts';

/** Typed records as lines, for a command that reduces what a function mapped. */
export async function* groupLines(
  cursor: GroupCursor,
  combine: Combine | undefined,
  { heap, pulse }: TaskScope,
): AsyncGenerator<Batch> {
  const builder = new BatchBuilder(heap);
  while (cursor.nextGroup()) {
    while (cursor.hasValue()) {
      try {
        let value = cursor.nextValue();
        if (combine) while (cursor.hasValue()) value = await combine(value, cursor.nextValue());
        addLine(builder, pairText(cursor.key, value));
      } catch (thrown) {
        throw locate(thrown, () => `key ${describe(cursor.key)}`);
      }
      if (!builder.isFull) continue;
      yield builder.batch;
      builder.clear();
      await pulse.breathe();
    }
  }
  if (builder.batch.count > 0) yield builder.batch;
}
