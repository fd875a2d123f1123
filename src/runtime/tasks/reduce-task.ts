import type { Batch } from '../../bytes/batch.ts';
import { KeyDecoder } from '../../bytes/key-decoder.ts';
import { runFunctionReducer } from '../../reduce/function-reducer.ts';
import { GroupCursor } from '../../reduce/group-cursor.ts';
import { groupLines } from '../../reduce/group-lines.ts';
import { GroupedBatches, batchesOf } from '../../shuffle/grouped-batches.ts';
import { openMerge } from '../../shuffle/merge-passes.ts';
import type { BatchCursor } from '../../shuffle/merger.ts';
import { copyBatches } from '../../operator/operators.ts';
import { type ByteOperation, isByteOperation } from '../../plan/description.ts';
import type { TaskStats } from '../../report/events.ts';
import { foldInMap, layoutOf } from './map-task.ts';
import { closePiece, openBytePiece, openPairPiece } from './piece-writer.ts';
import type { Piece, ReduceTask, TaskResult } from './protocol.ts';
import { CountingSink, type TaskContext, operatorOf } from './task-context.ts';

/** Of a task's memory, for the blocks being merged. */
const MERGE_SHARE = 0.5;

interface Reduced {
  readonly piece: Piece;
  readonly calls: NonNullable<TaskResult['calls']>;
}

async function reduceBytes(
  reducer: ByteOperation | undefined,
  input: AsyncIterable<Batch>,
  task: ReduceTask,
  context: TaskContext,
): Promise<Reduced> {
  const output = new CountingSink(openBytePiece(task, context));
  const operator = reducer ? await operatorOf(reducer, 'reducer') : copyBatches;
  await operator(input, output, context.scope, context.identity);
  const { records: emitted } = output;
  return { piece: await closePiece(output, emitted, task, context), calls: { emitted, returned: false } };
}

async function reduce(groups: BatchCursor, task: ReduceTask, context: TaskContext): Promise<Reduced> {
  const { step, scope, environment, census } = context;
  const shuffle = step.shuffle!;
  const { reducer, combiner, byteOrder, order } = shuffle;
  if (step.shuffles === 'bytes') {
    const restored = byteOrder?.decode(groups, scope) ?? groups;
    const input = batchesOf(census?.watchGroups(restored) ?? restored, scope.pulse);
    return reduceBytes(reducer as ByteOperation | undefined, input, task, context);
  }
  const decoder = new KeyDecoder(task.shapes.key, order.keys === 'desc');
  const cursor = new GroupCursor(census?.watchGroups(groups, decoder) ?? groups, scope.heap, decoder);
  const combine = combiner?.kind === 'function' ? combiner.combine : undefined;
  if (isByteOperation(reducer)) return reduceBytes(reducer, groupLines(cursor, combine, scope), task, context);
  const sink = openPairPiece(task, context);
  const reduction = { reducer, combine, foldedInMap: foldInMap(shuffle) !== undefined };
  const calls = await runFunctionReducer(reduction, cursor, sink, scope, environment);
  return { piece: await closePiece(sink, calls.emitted, task, context), calls };
}

export async function runReduceTask(
  task: ReduceTask,
  context: TaskContext,
): Promise<Reduced & Pick<TaskStats, 'extraMerges' | 'received'>> {
  const { scope } = context;
  let bytesRead = 0;
  const onRead = (bytes: number): void => {
    bytesRead += bytes;
    scope.pulse.advance(bytes);
  };
  const { merger, earlierMerges } = await openMerge(
    task.runs,
    task.range,
    scope.memoryBytes * MERGE_SHARE,
    scope,
    onRead,
  );
  const groups = new GroupedBatches(merger, scope.heap, layoutOf(context.step).flags);
  const reduced = await reduce(groups, task, context);
  scope.counters.count('Reduce input groups', groups.groups);
  scope.counters.count('Reduce input records', groups.records);
  scope.counters.count('Reduce output records', reduced.calls.emitted);
  // Earlier merges read some of the bytes twice.
  const received = { records: groups.records, keys: groups.groups, bytes: earlierMerges > 0 ? task.bytes : bytesRead };
  return { ...reduced, extraMerges: earlierMerges, received };
}
