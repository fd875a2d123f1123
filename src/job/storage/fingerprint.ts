import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { inspect } from 'node:util';
import type { InputFile } from '../../input-split/input-file.ts';
import type { LoadedProgram } from '../code/load-program.ts';
import type { Settings } from '../options.ts';

const MAX_HASHED_BYTES = 16 * 2 ** 20;

function stateOf(file: string): string | Buffer {
  try {
    const stats = fs.statSync(file);
    if (!stats.isFile()) return '';
    return stats.size > MAX_HASHED_BYTES ? `${stats.size} ${stats.mtimeMs}` : fs.readFileSync(file);
  } catch {
    return '';
  }
}

/** The files that a command line names: its scripts, and the programs that it finds on the PATH. */
export function filesNamedBy(line: string, cwd: string): string[] {
  const quoted = Array.from(line.matchAll(/"([^"]+)"|'([^']+)'/g), (match) => (match[1] ?? match[2])!);
  const dirs = ['.', ...(process.env.PATH ?? '').split(':')];
  const words = [...quoted, ...line.split(/[\s|;&()<>="']+/)].filter(Boolean);
  return words.flatMap((word) => dirs.map((dir) => path.resolve(cwd, dir, word)));
}

/** Changes whenever the inputs, the code or the settings change in a way that could change a task's result. */
export function fingerprint(
  { description, code, bundle }: LoadedProgram,
  settings: Settings,
  inputs: readonly InputFile[],
): string {
  const hash = createHash('sha256');
  const add = (value: unknown): void => {
    hash.update(inspect(value, { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true }));
  };
  JSON.stringify(description, (name, value: unknown) => {
    if (name === 'line' && typeof value === 'string') {
      for (const file of filesNamedBy(value, settings.cwd)) hash.update(stateOf(file));
    }
    add([name, typeof value === 'function' ? String(value) : typeof value === 'object' ? null : value]);
    return typeof value === 'bigint' ? null : value;
  });
  const {
    maxAttempts: _attempts,
    taskTimeoutMs: _timeout,
    overwrite: _overwrite,
    runner: _runner,
    ...relevant
  } = settings;
  const manifest = fs.readFileSync(new URL('../package.json', import.meta.url), 'utf8');
  add([bundle ?? code, relevant, inputs, (JSON.parse(manifest) as { version: string }).version]);
  return hash.digest('hex');
}
