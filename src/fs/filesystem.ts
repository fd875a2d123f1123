// Users' data, and scratch that hosts share, go through this interface. A location is an absolute local path, or a URL
// whose scheme names another back end. A method may answer at once, as the local disk does, or with a promise.
import { UsageError } from '../base/errors.ts';
import type { CommitOptions } from './commit-directory.ts';
import type { Content, Entry, Status } from './entries.ts';
import type { FileVersion, PinnedFile } from './file-version.ts';
import type { JoinOptions, SizedFile } from './join-files.ts';
import { local } from './local.ts';
import type { ReplaceOptions } from './replace-file.ts';

export type Awaitable<T> = T | Promise<T>;

/** Failures carry the system's codes, such as `ENOENT` and `EACCES`. */
export interface FileSystem {
  /** Follows links. Undefined if nothing is there. */
  stat(location: string): Awaitable<Status | undefined>;
  /** A directory's entries, by name. */
  list(location: string): Awaitable<Entry[]>;
  /** The one spelling of a location, by which it can be compared with others. It need not exist. */
  resolve(location: string): Awaitable<string>;
  /** Notes how a file is now, for reads that must all see the same content. */
  pin(location: string): Awaitable<PinnedFile>;
  /**
   * Fills `into` from `position` on, and returns how many bytes there were. With `pinned` it throws a
   * `FileChangedError` unless those bytes are still as they were; an empty `into` checks only that.
   */
  read(location: string, position: number, into: Uint8Array, pinned?: FileVersion): Awaitable<number>;
  /** Makes or replaces a file, which appears whole or not at all. Its directory must exist. */
  create(location: string, content: Content, options?: Pick<ReplaceOptions, 'isDurable' | 'signal'>): Promise<void>;
  /** Makes a file in a staged directory out of others, end to end. One that is short is a `FileChangedError`. */
  join(location: string, sources: readonly SizedFile[], options: JoinOptions): Promise<void>;
  /** Turns a staged directory into the output at `location`, whole or not at all. */
  publish(staged: string, location: string, options: CommitOptions): Promise<void>;
  /** Mends what a killed `publish` left. True if that brought an output back. */
  recover(location: string): Awaitable<boolean>;
  /** Why nothing can be published at a location, in words that follow its name. */
  obstacleAt?(location: string): string | undefined;
  /** Removes a file, or a directory with all that it holds, if there is one. */
  remove(location: string): Awaitable<void>;
}

/** By scheme. A path has none. */
const BACK_ENDS: ReadonlyMap<string, FileSystem> = new Map([['', local]]);

/** Refuses an unknown scheme: taken as a path, `s3a://bucket/x` would name a local directory `s3a:`. */
export function fileSystemOf(location: string): FileSystem {
  const scheme = /^([a-z][a-z\d+.-]+):\/\//i.exec(location)?.[1] ?? '';
  const backEnd = BACK_ENDS.get(scheme.toLowerCase());
  if (backEnd) return backEnd;
  throw new UsageError(`${scheme}:// paths are not supported: ${location}. Give a plain path on a mounted filesystem.`);
}

export function resolveLocation(location: string): Awaitable<string> {
  return fileSystemOf(location).resolve(location);
}

/** Whether a location is `dir` or lies in it. Both must be resolved. */
export function holds(dir: string, location: string): boolean {
  return `${location}/`.startsWith(`${dir}/`);
}
