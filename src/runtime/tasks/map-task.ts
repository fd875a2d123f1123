import fs from 'node:fs';
import { types } from 'node:util';
import type { Batch } from '../../bytes/batch.ts';
import { describe } from '../../base/describe.ts';
import { KeyDecoder } from '../../bytes/key-decoder.ts';
import { FIRST_TAB, keySplitter } from '../../bytes/lines.ts';
import { type Fold, addingFold, combiningFold } from '../../combiner/aggregator.ts';
import { drainRuns } from '../../combiner/combine-runs.ts';
import { FoldTable } from '../../combiner/fold-table.ts';
import { tallyOf } from '../../combiner/tallies.ts';
import { type MapTally, runFunctionMapper } from '../../map/function-mapper.ts';
import { PairEncoder } from '../../map/pair-encoder.ts';
import { ShuffleKeys, typedLayout } from '../../map/shuffle-keys.ts';
import { SortBuffer } from '../../map/sort-buffer.ts';
import type { ShuffleLayout } from '../../shuffle/layout.ts';
import type { BatchCursor } from '../../shuffle/merger.ts';
import { type RunFile, partitionSlice, sliceBytes } from '../../shuffle/run-file.ts';
import { decodingSink } from '../../operator/conversions.ts';
import { type MapBody, copyBatches } from '../../operator/operators.ts';
import type { ByteSink, PairSink, TaskInput } from '../../operator/streams.ts';
import { type ByteOperation, type Shuffle, isByteOperation } from '../../plan/description.ts';
import { type PlannedStep, bareValueOf } from '../../plan/plan.ts';
import { openSource, recordsFor } from './open-source.ts';
import { closePiece, openBytePiece, openPairPiece } from './piece-writer.ts';
import type { MapTask, TaskResult } from './protocol.ts';
import { SkippingMapper } from './skip-bad-records.ts';
import { CountingSink, type TaskContext, operatorOf } from './task-context.ts';

/** Of a task's memory, when a fold table stands before the sort buffer. */
const FOLD_SHARE = 0.6;
/** Likewise, for reading runs back through a combiner. */
const COMBINE_SHARE = 0.125;

export type MapOutput = Pick<TaskResult, 'runs' | 'shapes' | 'piece' | 'calls'>;

export function layoutOf({ shuffle, shuffles, reducers = 1 }: PlannedStep): ShuffleLayout {
  if (shuffles === 'values') return typedLayout(shuffle!.order, reducers);
  return { flags: shuffle!.byteOrder?.flags ?? 0, partitions: reducers };
}

/** Values that are to be sorted must stay apart, and `emit` cannot wait for an async combiner or aggregator. */
export function foldInMap({ order, combiner, reducer }: Shuffle): Fold | undefined {
  if (order.values) return undefined;
  if (reducer?.kind === 'aggregator') {
    const { aggregator } = reducer;
    return types.isAsyncFunction(Reflect.get(aggregator, 'add'))
      ? undefined
      : addingFold(aggregator, tallyOf(aggregator));
  }
  const isFoldable = combiner?.kind === 'function' && !types.isAsyncFunction(combiner.combine);
  return isFoldable ? combiningFold(combiner.combine) : undefined;
}

async function mapBytes(
  mapper: ByteOperation | undefined,
  input: TaskInput,
  sink: ByteSink,
  { scope, identity }: TaskContext,
): Promise<MapTally> {
  const splitKeys = mapper || input.keyed ? undefined : keySplitter(scope.heap, FIRST_TAB);
  let read = 0;
  async function* batches(): AsyncGenerator<Batch> {
    for await (const batch of input.batches()) {
      read += batch.count;
      splitKeys?.(batch);
      yield batch;
    }
  }
  const output = new CountingSink(sink);
  const operator = mapper ? await operatorOf(mapper, 'mapper') : copyBatches;
  await operator(batches(), output, scope, identity);
  return { read, emitted: output.records, returned: false };
}

async function mapRecords(
  body: MapBody,
  task: MapTask,
  input: TaskInput,
  sink: PairSink,
  context: TaskContext,
): Promise<MapTally> {
  const { scope, environment, rejects } = context;
  const records = await recordsFor({ bodies: [body], params: environment.params }, task.source, input);
  if (!rejects) return runFunctionMapper(body, records, sink, scope, environment);
  const skipping = new SkippingMapper(body);
  return runFunctionMapper(skipping, skipping.follow(records), sink, scope, environment);
}

/** Runs the task's mapper into whichever of the two sinks suits it. */
async function map<Result>(
  task: MapTask,
  context: TaskContext,
  open: { pairs: () => PairSink<Result>; bytes: () => ByteSink<Result> },
): Promise<{ sink: PairSink<Result> | ByteSink<Result>; calls: MapTally }> {
  const { step, scope, rejects } = context;
  const { source, mapper } = step.inputs[task.input]!;
  const input = await openSource(task.source, scope, source.kind === 'custom' ? source : undefined, rejects);
  const sink = mapper?.kind === 'function' ? open.pairs() : open.bytes();
  const calls =
    mapper?.kind === 'function'
      ? await mapRecords(mapper.body, task, input, sink as PairSink, context)
      : await mapBytes(mapper, input, sink as ByteSink, context);
  scope.counters.count('Map input records', calls.read);
  scope.counters.count('Map output records', calls.emitted);
  return { sink, calls };
}

async function mapToPiece(task: MapTask, context: TaskContext): Promise<MapOutput> {
  const open = { pairs: () => openPairPiece(task, context), bytes: () => openBytePiece(task, context) };
  const { sink, calls } = await map(task, context, open);
  return { runs: [], calls, piece: await closePiece(sink, calls.emitted, task, context) };
}

async function mapToTypedRuns(task: MapTask, shuffle: Shuffle, context: TaskContext): Promise<MapOutput> {
  const { scope } = context;
  const layout = layoutOf(context.step);
  const keys = new ShuffleKeys(shuffle.order, layout.partitions);
  const fold = foldInMap(shuffle);
  const buffer = new SortBuffer(scope, layout, scope.memoryBytes * (fold ? 1 - FOLD_SHARE : 1), !fold);
  const decoder = new KeyDecoder(keys.shapes.key, shuffle.order.keys === 'desc');
  const placeOfKey = (key: Buffer): string => `key ${describe(decoder.decode(key, 0, key.length))}`;
  const pairs = fold
    ? new FoldTable(
        scope.heap,
        scope.memoryBytes * FOLD_SHARE,
        fold,
        keys,
        buffer,
        placeOfKey,
        context.census?.watchFolds(decoder),
      )
    : new PairEncoder(scope.heap, keys, buffer);
  const { sink, calls } = await map(task, context, {
    pairs: () => pairs,
    bytes: () => decodingSink(pairs, bareValueOf(shuffle)),
  });
  return { runs: await sink.close(), shapes: keys.shapes, calls };
}

async function mapToByteRuns(
  task: MapTask,
  { byteOrder, combiner }: Shuffle,
  context: TaskContext,
): Promise<MapOutput> {
  const { scope, identity } = context;
  const layout = layoutOf(context.step);
  const buffer = new SortBuffer(scope, layout, scope.memoryBytes * (combiner ? 1 - COMBINE_SHARE : 1), true);
  const bytes = (): ByteSink<RunFile[]> => byteOrder?.encode(buffer, scope) ?? buffer;
  const { sink, calls } = await map(task, context, { bytes, pairs: noFunctionMapsToBytes });
  const runs = await sink.close();
  if (!isByteOperation(combiner) || runs.length === 0) return { runs, calls };

  // The combiner's output is sorted again, so the runs stay in order whatever it writes.
  const operator = await operatorOf(combiner, 'combiner');
  const restoreKeys = (cursor: BatchCursor): BatchCursor => {
    const restored = byteOrder?.decode(cursor, scope) ?? cursor;
    return context.census?.watchGroups(restored) ?? restored;
  };
  const filled = Array.from({ length: layout.partitions }, (_, partition) => partition).filter((partition) =>
    runs.some((run) => sliceBytes([partitionSlice(run, partition)]) > 0),
  );
  // A shell command is started once. A Hadoop job's combiner expects one partition at a time.
  for (const partitions of combiner.kind === 'command' ? [filled] : filled.map((partition) => [partition])) {
    await scope.heap.during(() => {
      const sorted = drainRuns(runs, layout, partitions, scope.memoryBytes * COMBINE_SHARE, scope, restoreKeys);
      return operator(sorted, bytes(), scope, identity);
    });
  }
  for (const run of runs) fs.rmSync(run.path);
  return { runs: await buffer.close(), calls };
}

function noFunctionMapsToBytes(): never {
  throw new Error('a step with a function mapper shuffles values');
}

export function runMapTask(task: MapTask, context: TaskContext): Promise<MapOutput> {
  const { shuffle, shuffles } = context.step;
  if (!shuffle) return mapToPiece(task, context);
  return shuffles === 'values' ? mapToTypedRuns(task, shuffle, context) : mapToByteRuns(task, shuffle, context);
}
