import type { Batch } from '../bytes/batch.ts';
import { GroupedBatches, batchesOf } from '../shuffle/grouped-batches.ts';
import type { ShuffleLayout } from '../shuffle/layout.ts';
import { openMerge } from '../shuffle/merge-passes.ts';
import type { BatchCursor } from '../shuffle/merger.ts';
import { type RunFile, partitionSlice } from '../shuffle/run-file.ts';
import type { TaskScope } from '../operator/scope.ts';

/** A map's own runs, merged partition by partition for a combiner that takes sorted bytes. */
export async function* drainRuns(
  runs: readonly RunFile[],
  { flags }: ShuffleLayout,
  partitions: readonly number[],
  memoryBytes: number,
  scope: TaskScope,
  restoreKeys: (groups: BatchCursor) => BatchCursor,
): AsyncGenerator<Batch> {
  for (const partition of partitions) {
    const slices = runs.map((run) => partitionSlice(run, partition)).filter(({ start, end }) => start < end);
    if (slices.length === 0) continue;
    const { merger } = await openMerge(slices, {}, memoryBytes, scope, () => {});
    yield* batchesOf(restoreKeys(new GroupedBatches(merger, scope.heap, flags)), scope.pulse);
  }
}
