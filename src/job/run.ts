import path from 'node:path';
import type { Writable } from 'node:stream';
import { fileURLToPath } from 'node:url';
import { describe } from '../bytes/describe.ts';
import { Heap } from '../bytes/heap.ts';
import { UsageError, errorCode } from '../errors.ts';
import { decodeRecords, readRecordBatches } from '../shuffle/record-file.ts';
import { partitionSlice } from '../shuffle/run-file.ts';
import { refuseNestedRun } from './code/load-program.ts';
import type { Program } from './code/program.ts';
import type { JobResult } from './events.ts';
import type { CollectOptions, RunOptions } from './options.ts';
import { Execution } from './running/execution.ts';
import { readPiece } from './storage/assemble.ts';
import type { Piece } from './tasks/protocol.ts';

/** Stops quietly if the reader goes away, as `head` does. */
async function writeToStdout(pieces: readonly Piece[], stdout: Writable, signal: AbortSignal): Promise<void> {
  const ignore = (): void => {};
  let onAbort = ignore;
  const write = (chunk: Buffer): Promise<void> =>
    new Promise((resolve, reject) => {
      signal.throwIfAborted();
      onAbort = () => reject(signal.reason);
      stdout.write(chunk, (error) => (error ? reject(error) : resolve()));
    });
  signal.addEventListener('abort', () => onAbort());
  // A failed write is also emitted as an error, a moment later.
  stdout.once('error', ignore);
  try {
    for (const piece of pieces) await readPiece(piece, write);
    stdout.off('error', ignore);
  } catch (error) {
    if (errorCode(error) !== 'EPIPE' && errorCode(error) !== 'ECONNRESET') throw error;
  }
}

/** Without an `output`, the result goes to `stdout`. */
export async function runProgram(program: Program, options: RunOptions, stdout?: Writable): Promise<JobResult> {
  await refuseNestedRun();
  const execution = new Execution(program, options);
  try {
    const result = await execution.run('output');
    const { output } = execution.settings;
    if (output !== undefined) return execution.succeed(result, await execution.commit(result, output));
    await writeToStdout(result.pieces, stdout ?? process.stdout, execution.signal);
    return execution.succeed(result, []);
  } finally {
    await execution.close();
  }
}

async function* resultBatches(program: Program, options: CollectOptions): AsyncGenerator<unknown[]> {
  await refuseNestedRun();
  const misplaced = ['output', 'outputFormat', 'overwrite'].find(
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
