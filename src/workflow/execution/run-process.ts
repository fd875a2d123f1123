import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import type { Readable } from 'node:stream';
import { MrError, errorCode, errorMessage } from '../../base/errors.ts';
import type { Attempt } from './execute-node.ts';

/** Between SIGTERM and SIGKILL. Shorter than the time that `executeNode` gives aborted work. */
const TERMINATE_GRACE_MS = 2000;
const STDERR_TAIL_LENGTH = 2000;
/** How long a daemon that left the process group may keep the output open. */
const DRAIN_MS = 2000;

// Descriptor 3 closes when mr dies, even by SIGKILL, and the watcher then ends the whole process group. Output goes
// through `cat` because Node's "pipes" are sockets, on which opening /dev/stdout or /dev/stderr fails. Descriptor 4
// reports the program's status as soon as it ends, however long its background children keep those pipes open.
const SUPERVISOR = `trap '' TERM
{ read -r _ <&3; kill -KILL 0; } >/dev/null 2>&1 4>&- &
{ { (trap - TERM; exec "$@" 2>&6 3<&- 4>&- 5>&- 6>&-); echo $? >&4; } 6>&1 >&5 2>/dev/null | cat >&2; } 5>&1 | cat`;
/** Bash passes on variables with names such as `a.b`, which dash drops. With -p it reads no start-up file. */
const [SHELL, SHELL_FLAGS] = fs.existsSync('/bin/bash') ? ['/bin/bash', '-pc'] : ['/bin/sh', '-c'];

export interface ProcessOptions {
  readonly cwd?: string;
  /** The whole environment. By default, this process's. */
  readonly env?: NodeJS.ProcessEnv;
  /** Receives standard output in place of the log. */
  readonly onStdout?: (chunk: Buffer) => void;
  /** Sees standard error as well as the log. */
  readonly onStderr?: (text: string) => void;
}

export interface ProcessResult {
  /** As a shell reports it: 127 if the program was not found, and 128 + N after signal N. */
  readonly status: number;
  /** The end of its standard error. */
  readonly stderr: string;
}

function signalGroup(pid: number | undefined, signal: NodeJS.Signals): void {
  try {
    if (pid !== undefined) process.kill(-pid, signal);
  } catch (error) {
    if (errorCode(error) !== 'ESRCH' && errorCode(error) !== 'EPERM') throw error;
  }
}

/**
 * Runs a program for an attempt, with no shell expansion and its output in the attempt's log. The program and its
 * children end when the attempt is aborted, when the program itself exits, and when this process dies.
 */
export async function runProcess(
  argv: readonly string[],
  { signal, log }: Pick<Attempt, 'signal' | 'log'>,
  { cwd, env, onStdout, onStderr }: ProcessOptions = {},
): Promise<ProcessResult> {
  signal.throwIfAborted();
  const child = spawn(SHELL, [SHELL_FLAGS, SUPERVISOR, 'mr', ...argv], {
    cwd,
    env,
    detached: true,
    stdio: ['ignore', 'pipe', 'pipe', 'pipe', 'pipe'],
  });
  await once(child, 'spawn').catch((cause: unknown) => {
    throw new MrError('MR_COMMAND', `cannot start ${argv[0]} in ${cwd ?? '.'}: ${errorMessage(cause)}`, { cause });
  });
  let stderr = '';
  let status = 137;
  let killTimer: NodeJS.Timeout | undefined;
  const terminate = (): void => {
    signalGroup(child.pid, 'SIGTERM');
    killTimer ??= setTimeout(() => signalGroup(child.pid, 'SIGKILL'), TERMINATE_GRACE_MS);
  };
  if (onStdout) child.stdout!.on('data', onStdout);
  else child.stdout!.setEncoding('utf8').on('data', (text: string) => log.write(text, 'stdout'));
  child.stderr!.setEncoding('utf8').on('data', (text: string) => {
    log.write(text, 'stderr');
    onStderr?.(text);
    stderr = (stderr + text).slice(-STDERR_TAIL_LENGTH);
  });
  (child.stdio[4] as Readable).once('data', (text: Buffer) => {
    status = Number(text.toString());
    terminate();
  });
  child.once('exit', () => {
    signalGroup(child.pid, 'SIGKILL');
    clearTimeout(killTimer);
    killTimer = setTimeout(() => child.stdio.forEach((stream) => stream?.destroy()), DRAIN_MS);
  });
  if (signal.aborted) terminate();
  signal.addEventListener('abort', terminate);
  await once(child, 'close');
  signal.removeEventListener('abort', terminate);
  clearTimeout(killTimer);
  signal.throwIfAborted();
  return { status, stderr: stderr.trim() };
}
