// Connects the map task and the reduce task to what a planned task reads and writes.
import fs from 'node:fs';
import type { Rejects } from '../../formats/rejects.ts';
import { syncToDisk } from '../../fs/files.ts';
import { type MapParts, mapInto, mapToRuns } from '../../map/map-task.ts';
import type { ShuffleStep } from '../../map/shuffle-step.ts';
import type { Destination, Filled, TaskParts } from '../../map/task-parts.ts';
import type { PlannedStep } from '../../plan/plan.ts';
import { reduceInto } from '../../reduce/reduce-task.ts';
import type { TaskStats } from '../../report/events.ts';
import { openSource, recordsFor } from './open-source.ts';
import { closePiece, openBytePiece, openPairPiece } from './piece-writer.ts';
import type { MapTask, ReduceTask, Task, TaskResult } from './protocol.ts';
import type { TaskContext } from './task-context.ts';

export type Written = Partial<
  Pick<TaskResult, 'runs' | 'shapes' | 'piece' | 'calls'> & Pick<TaskStats, 'extraMerges' | 'received'>
>;

function shuffleOf({ shuffle, shuffles, reducers = 1 }: PlannedStep): ShuffleStep {
  return { ...shuffle!, holds: shuffles, partitions: reducers };
}

async function writePiece(
  task: Task,
  context: TaskContext,
  fill: (destination: Destination) => Promise<Filled>,
): Promise<Written> {
  const { sink, ...figures } = await fill({
    pairs: () => openPairPiece(task, context),
    bytes: () => openBytePiece(task, context),
  });
  return { ...figures, piece: await closePiece(sink, figures.calls.emitted, task, context) };
}

export async function map(
  task: MapTask,
  parts: TaskParts,
  context: TaskContext,
  rejects: Rejects | undefined,
): Promise<Written> {
  const { step, scope } = context;
  const { source, mapper } = step.inputs[task.input]!;
  const opened = await openSource(task.source, scope, source.kind === 'custom' ? source : undefined, rejects);
  const records =
    mapper?.kind === 'function' &&
    (await recordsFor({ bodies: [mapper.body], params: parts.environment.params }, task.source, opened));
  const input = records ? { keyed: opened.keyed, batches: () => opened.batches(), records: () => records } : opened;
  const mapParts: MapParts = { ...parts, mapper, input, skipsBadRecords: rejects !== undefined };
  if (step.shuffle) return mapToRuns(shuffleOf(step), mapParts);
  return writePiece(task, context, (destination) => mapInto(destination, mapParts));
}

export function reduce(task: ReduceTask, parts: TaskParts, context: TaskContext): Promise<Written> {
  const shuffle = shuffleOf(context.step);
  return writePiece(task, context, (destination) => reduceInto(destination, { ...parts, shuffle, input: task }));
}

/** What a task that has succeeded hands in of the records that it skipped. */
export async function closeRejects(rejects: Rejects, { scope, setup }: TaskContext): Promise<TaskResult['rejects']> {
  const { path, count: records, first } = rejects;
  scope.counters.count('Skipped records', records);
  if (!first) return undefined;
  rejects.flush();
  if (setup.settings.resume) await syncToDisk(path);
  return { path, bytes: fs.statSync(path).size, records, part: 0, first };
}
