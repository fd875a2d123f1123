import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { errorMessage } from '../base/errors.ts';
import { mrHome } from '../base/home.ts';
import { spawn } from '../process/unsupervised.ts';

const TAIL_BYTES = 2000;

export interface Child {
  readonly pid: number | undefined;
  /** Resolves when it ends, to the end of what it said or else to how it ended. */
  readonly ended: Promise<string>;
}

/** Starts an entry of the package. It shares no pipe or terminal with the server, so it can outlive it. */
export function startChild(entry: 'cli' | 'served-run', args: readonly string[], cwd: string): Child {
  const file = path.join(os.tmpdir(), `mr-stderr-${randomUUID()}`);
  const stderr = fs.openSync(file, 'ax+', 0o600);
  fs.rmSync(file);
  const child = spawn([process.execPath, fileURLToPath(new URL(`./${entry}.js`, import.meta.url)), ...args], {
    cwd,
    env: { ...process.env, MR_HOME: mrHome() },
    stdio: ['ignore', 'ignore', stderr],
    detached: true,
  });
  child.unref();
  const ended = new Promise<string>((resolve) => {
    child.on('error', (error) => resolve(`cannot start a process in ${cwd}: ${errorMessage(error)}`));
    child.on('exit', (status, signal) => resolve(`its process ended with ${signal ?? `status ${status}`}`));
  }).then((ending) => {
    const tail = Buffer.alloc(TAIL_BYTES);
    const length = fs.readSync(stderr, tail, { position: Math.max(0, fs.fstatSync(stderr).size - tail.length) });
    fs.closeSync(stderr);
    return tail.toString('utf8', 0, length).trim().replace(/^mr: /, '') || ending;
  });
  return { pid: child.pid, ended };
}
