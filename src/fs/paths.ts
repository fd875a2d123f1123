import { fileURLToPath } from 'node:url';
import { describe } from '../base/describe.ts';
import { UsageError } from '../base/errors.ts';
import { fileSystemOf } from './filesystem.ts';

/** Files, directories or globs; `-` is the standard input. */
export type Paths = string | URL | readonly (string | URL)[];

/** Refuses a URL that no filesystem serves. */
export function pathList(paths: Paths, what: string): string[] {
  const list = [paths]
    .flat()
    .map((path) => (path instanceof URL && path.protocol === 'file:' ? fileURLToPath(path) : path));
  for (const path of list) if (typeof path === 'string') fileSystemOf(path);
  if (list.length > 0 && list.every((path): path is string => typeof path === 'string' && path !== '')) return list;
  throw new UsageError(`${what} must be a path or a list of paths, not ${describe(paths)}.`);
}
