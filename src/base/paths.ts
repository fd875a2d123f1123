import { fileURLToPath } from 'node:url';
import { describe } from './describe.ts';
import { UsageError } from './errors.ts';

/** Files, directories or globs; `-` is the standard input. */
export type Paths = string | URL | readonly (string | URL)[];

/** Taken as a path, `s3a://bucket/x` would name a local directory `s3a:`. */
export function refuseUrl(path: unknown): void {
  const scheme = typeof path === 'string' && /^[a-z][a-z\d+.-]+:\/\//i.exec(path)?.[0];
  if (!scheme) return;
  throw new UsageError(`${scheme} paths are not supported: ${path}. Give a plain path on a mounted filesystem.`);
}

export function pathList(paths: Paths, what: string): string[] {
  const list = [paths]
    .flat()
    .map((path) => (path instanceof URL && path.protocol === 'file:' ? fileURLToPath(path) : path));
  list.forEach(refuseUrl);
  if (list.length > 0 && list.every((path): path is string => typeof path === 'string' && path !== '')) return list;
  throw new UsageError(`${what} must be a path or a list of paths, not ${describe(paths)}.`);
}
