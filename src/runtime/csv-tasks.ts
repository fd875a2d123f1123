import { mergeShapes } from '../formats/csv/csv-output.ts';
import type { MapTask } from './tasks/protocol.ts';
import { type StepOutput, taskId } from './plan-tasks.ts';

/**
 * Tells the tasks of the step that writes CSV their columns. Each part starts with the header, so one without records
 * gets a task too; but the standard output is one file, however many parts go to it.
 */
export function asCsvTasks(tasks: readonly MapTask[], { pieces, parts }: StepOutput, isOneFile: boolean): MapTask[] {
  const shape = mergeShapes(pieces.flatMap((piece) => piece.shape ?? []));
  const byPart = Array.from({ length: parts }, (): MapTask[] => []);
  for (const task of tasks) byPart[task.part]!.push(task);
  const source = { kind: 'records', slices: [], name: '', recordsBefore: 0 } as const;
  const all = byPart.flatMap((own, part) => (own.length > 0 ? own : [{ ...tasks[0]!, source, bytes: 0, part }]));
  return all.map((task, index) => ({
    ...task,
    id: taskId(task.step, 'map', index),
    index,
    maps: all.length,
    csv: { shape, writesHeader: index === 0 || (!isOneFile && task.part !== all[index - 1]!.part) },
  }));
}
