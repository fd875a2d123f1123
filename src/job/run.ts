import path from 'node:path';
import type { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { describe } from '../base/describe.ts';
import { Heap } from '../bytes/heap.ts';
import { UsageError } from '../base/errors.ts';
import { decodeRecords, readRecordBatches } from '../shuffle/record-file.ts';
import { partitionSlice } from '../shuffle/run-file.ts';
import { refuseNestedRun } from '../runtime/code/load-program.ts';
import type { Program } from '../runtime/code/program.ts';
import type { JobResult } from '../report/events.ts';
import type { CollectOptions, RunOptions } from '../runtime/options.ts';
import { Execution } from '../runtime/execution.ts';
import { writeToStdout } from '../runtime/storage/standard-output.ts';

/** Without an `output`, the result goes to `stdout`. */
export async function runProgram(program: Program, options: RunOptions, stdout?: Writable): Promise<JobResult> {
  await refuseNestedRun();
  const execution = new Execution(program, options);
  try {
    const result = await execution.run('output');
    const { output } = execution.settings;
    if (output !== undefined) return execution.succeed(result, await execution.commit(result, output));
    await writeToStdout(result.pieces, stdout ?? process.stdout, execution.signal, execution.settings.compress);
    return execution.succeed(result, []);
  } finally {
    await execution.close();
  }
}

async function* resultBatches(program: Program, options: CollectOptions): AsyncGenerator<unknown[]> {
  await refuseNestedRun();
  const misplaced = ['output', 'outputFormat', 'compress', 'overwrite'].find(
    (name) => (options as RunOptions | null)?.[name as 'output'] !== undefined,
  );
  if (misplaced)
    throw new UsageError(`collect() and stream() write no files, so they take no \`${misplaced}\`. Use run().`);
  const execution = new Execution(program, options);
  try {
    const result = await execution.run('records');
    await execution.endWorkers();
    execution.succeed(result, []);
    const heap = new Heap();
    const encoding = result.step.yields;
    for (const { run } of result.pieces) {
      heap.reset();
      for (const batch of readRecordBatches(heap, { ...partitionSlice(run!, 0), encoding }, () => {})) {
        execution.signal.throwIfAborted();
        yield decodeRecords(batch, encoding);
      }
    }
  } finally {
    await execution.close();
  }
}

export async function* streamProgram(
  program: Program,
  options: CollectOptions,
): AsyncGenerator<unknown, void, undefined> {
  for await (const records of resultBatches(program, options)) yield* records;
}

export async function collectProgram(program: Program, options: CollectOptions): Promise<unknown[]> {
  const all: unknown[] = [];
  for await (const records of resultBatches(program, options)) all.push(...records);
  return all;
}

/** Runs the job that a module exports by default. Unlike inline functions, a module may use imports and constants. */
export async function runJob(module: string | URL, options: RunOptions = {}): Promise<JobResult> {
  if (typeof module !== 'string' && !(module instanceof URL)) {
    throw new UsageError(`runJob() takes the path or URL of a job module, not ${describe(module)}.`);
  }
  const isUrl = module instanceof URL || module.startsWith('file:');
  return runProgram({ module: isUrl ? fileURLToPath(module) : path.resolve(module) }, options);
}
