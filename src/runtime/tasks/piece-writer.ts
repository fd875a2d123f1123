import fs from 'node:fs';
import path from 'node:path';
import { syncToDisk } from '../../fs/files.ts';
import { NO_SEPARATOR } from '../../bytes/lines.ts';
import { ShapeLearner, csvHeader, csvRows } from '../../formats/csv/csv-output.ts';
import { LineFileWriter, PAIR_FORMATS, PairFileWriter } from '../../formats/text/text-output.ts';
import { RecordFileWriter } from '../../shuffle/record-file.ts';
import type { RunFile } from '../../shuffle/run-file.ts';
import { decodingSink } from '../../operator/conversions.ts';
import type { ByteSink, PairSink } from '../../operator/streams.ts';
import type { MapTask, Piece, Task } from './protocol.ts';
import type { TaskContext } from './task-context.ts';

function recordFile({ scope, step }: TaskContext): RecordFileWriter {
  return new RecordFileWriter(path.join(scope.dir, 'records'), scope, step.limit);
}

/** Where a task's last function emits to. */
export function openPairPiece(task: Task, context: TaskContext): PairSink {
  const { step, setup, outputPath } = context;
  if (task.target === 'records') {
    return step.learnsColumns ? new ShapeLearner(recordFile(context)) : recordFile(context);
  }
  const { outputFormat } = setup.settings;
  if (outputFormat !== 'csv') return new PairFileWriter(outputPath, PAIR_FORMATS[outputFormat]);
  const { shape, writesHeader } = (task as MapTask).csv!;
  return new PairFileWriter(outputPath, csvRows(shape), writesHeader ? `${csvHeader(shape)}\n` : '');
}

/** Where a task's last command writes to. */
export function openBytePiece(task: Task, context: TaskContext): ByteSink {
  const { step, scope, customOutput, outputPath } = context;
  if (step.yields === 'values') return decodingSink(openPairPiece(task, context), '');
  if (task.target === 'records') return recordFile(context);
  if (customOutput) return customOutput.open(outputPath, scope);
  if (context.setup.settings.outputFormat !== 'text') return decodingSink(openPairPiece(task, context), '');
  return new LineFileWriter(outputPath, scope.heap, NO_SEPARATOR);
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
