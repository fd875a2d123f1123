import fs from 'node:fs';
import path from 'node:path';
import { syncToDisk } from '../../fs/files.ts';
import { RecordFileWriter } from '../../shuffle/record-file.ts';
import type { RunFile } from '../../shuffle/run-file.ts';
import { decodingSink } from '../../operator/conversions.ts';
import type { ByteSink, PairSink } from '../../operator/streams.ts';
import type { Piece, Task } from './protocol.ts';
import type { TaskContext } from './task-context.ts';

function recordFile({ scope, step }: TaskContext): RecordFileWriter {
  return new RecordFileWriter(path.join(scope.dir, 'records'), scope, step.limit);
}

/** Where a task's last function emits to. */
export function openPairPiece(task: Task, context: TaskContext): PairSink {
  const { step, writer, outputPath } = context;
  if (task.target !== 'records') return writer.pairs(outputPath, task.phase === 'map' ? task.layout : undefined);
  return step.isSurveyed ? writer.survey!.watch(recordFile(context)) : recordFile(context);
}

/** Where a task's last command writes to. */
export function openBytePiece(task: Task, context: TaskContext): ByteSink {
  const { step, scope, customOutput, outputPath } = context;
  if (step.yields === 'values') return decodingSink(openPairPiece(task, context), '');
  if (task.target === 'records') return recordFile(context);
  if (customOutput) return customOutput.open(outputPath, scope);
  return context.writer.lines?.(outputPath, scope.heap) ?? decodingSink(openPairPiece(task, context), '');
}

export async function closePiece(
  sink: PairSink | ByteSink,
  records: number,
  task: Task,
  context: TaskContext,
): Promise<Piece> {
  const written = await sink.close();
  const { part } = task;
  if (task.target === 'records') {
    const { shape, ...run } = written as RunFile & Pick<Piece, 'shape'>;
    return { path: run.path, bytes: run.bytes, records: run.records, part, run, shape };
  }
  // A piece of the output has no checksums, so one that a later run may use must be safe on the disk.
  if (context.setup.settings.resume) await syncToDisk(context.outputPath);
  return { path: context.outputPath, bytes: fs.statSync(context.outputPath).size, records, part };
}
