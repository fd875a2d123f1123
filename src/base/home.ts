import os from 'node:os';
import path from 'node:path';

/** Where `mr` keeps what outlives a run. */
export function mrHome(): string {
  return path.resolve(process.env.MR_HOME || path.join(os.homedir(), '.mr'));
}
