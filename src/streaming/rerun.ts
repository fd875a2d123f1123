// What is kept when a command fails for good: its log, its input, and a script that runs it on that input again.
// Nothing is copied while a job goes well. The runner makes one more attempt at the failed task, in which the command
// that failed is not started, and its input goes to a file.
import fs from 'node:fs';
import path from 'node:path';
import { shellQuote } from '../base/shell-quote.ts';
import type { Batch } from '../bytes/batch.ts';
import { appendBytes } from '../fs/files.ts';
import { MrError } from '../base/errors.ts';
import type { Pulse } from '../operator/pulse.ts';
import type { TaskIdentity, TaskScope } from '../operator/scope.ts';
import type { Program } from '../process/supervisor.ts';
import type { RecordEncoder } from './protocol.ts';

export type Role = 'mapper' | 'combiner' | 'reducer';

export const RERUN_SCRIPT = 'rerun.sh';
export const RERUN_INPUT = 'input';
const LATEST_COMMAND = 'latest-command.json';

/** The command that an attempt started last. */
export interface CommandRecord {
  /** As in "the mapper `./map.sh`". */
  readonly subject: string;
  /** How many commands the attempt had started before. */
  readonly turn: number;
  readonly logFile: string;
}

export interface CommandStart extends CommandRecord {
  /** The command is not to be run, but given to `keepForRerun`. */
  readonly isForRerun: boolean;
  /** Where its own directories go, and the task as it is to see it. */
  readonly dir: string;
  readonly task: TaskIdentity;
}

const turns = new WeakMap<Pulse, number>();

/** Comes before each command. The record is a file, so that it outlasts a thread that is ended. */
export function startCommand(subject: string, scope: TaskScope, task: TaskIdentity): CommandStart {
  const turn = turns.get(scope.pulse) ?? 0;
  turns.set(scope.pulse, turn + 1);
  const record: CommandRecord = { subject, turn, logFile: path.join(scope.dir, `stderr-${turn}.log`) };
  fs.writeFileSync(path.join(scope.dir, LATEST_COMMAND), JSON.stringify(record));
  if (task.rerun?.turn !== turn) return { ...record, isForRerun: false, dir: scope.dir, task };
  const { dir } = task.rerun;
  return { ...record, isForRerun: true, dir, task: { ...task, sideFilesDir: path.join(dir, 'output') } };
}

export function latestCommandIn(attemptDir: string): CommandRecord | undefined {
  try {
    return JSON.parse(fs.readFileSync(path.join(attemptDir, LATEST_COMMAND), 'utf8')) as CommandRecord;
  } catch {
    return undefined;
  }
}

/** A chunk is valid until the next is asked for. */
export async function* encodeAll(input: AsyncIterable<Batch>, encoder: RecordEncoder): AsyncGenerator<Uint8Array> {
  for await (const batch of input) yield* encoder.chunks(batch);
  yield encoder.rest();
}

/** Ends the attempt. The script is written last, and holds only the variables that the caller's environment lacks. */
export async function keepForRerun(
  { dir, task }: CommandStart,
  { argv, cwd, env }: Program,
  input: AsyncIterable<Uint8Array>,
): Promise<never> {
  const inputFile = path.join(dir, RERUN_INPUT);
  for await (const chunk of input) appendBytes(inputFile, chunk);
  const variables = Object.entries(env).filter(([name, value]) => value !== task.env[name]);
  const settings = variables.map(([name, value]) => shellQuote(`${name}=${value}`));
  const command = [`exec <${shellQuote(inputFile)} env`, ...settings, argv.map(shellQuote).join(' ')].join(' \\\n  ');
  const script = `#!/bin/sh\ncd ${shellQuote(cwd)} || exit\n${command}\n`;
  fs.writeFileSync(path.join(dir, RERUN_SCRIPT), script, { mode: 0o700 });
  throw new MrError('MR_CANCELLED', 'the attempt has kept its input');
}
