import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

/** `npm run` starts scripts in the package's root. */
export const ROOT: string = process.cwd();
export const BUILD: string = path.join(ROOT, 'build/bench');
export const CLI: string = path.join(ROOT, 'dist/cli.js');
export const CACHE: string = path.resolve(
  process.env.MR_BENCH_CACHE ?? path.join(process.env.XDG_CACHE_HOME ?? path.join(os.homedir(), '.cache'), 'mr-bench'),
);

/** The path of `bench/RELATIVE`. */
export function source(relative: string): string {
  return path.join(ROOT, 'bench', relative);
}

/** The bundle of `bench/NAME.entry.ts`, for Node to run. */
export function program(name: string): string {
  return path.join(BUILD, `${name}.entry.js`);
}

/**
 * The path of a file or directory in the cache, which `make` creates on first use. It appears whole or not at all.
 * The name must change whenever the content would.
 */
export function cached(name: string, make: (target: string) => void): string {
  const target = path.join(CACHE, name);
  if (fs.existsSync(target)) return target;
  fs.mkdirSync(path.dirname(target), { recursive: true });
  const partial = `${target}.partial-${process.pid}`;
  try {
    make(partial);
    fs.renameSync(partial, target);
  } finally {
    fs.rmSync(partial, { recursive: true, force: true });
  }
  return target;
}
