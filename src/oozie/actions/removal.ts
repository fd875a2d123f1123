// Deleting is recursive and its path is built from variables, so one empty variable must not cost a user their files.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { MrError } from '../../errors.ts';
import { type Place, isLocal, isWithin, realPath } from '../../hadoop/fs/filesystem.ts';
import { glob } from '../../hadoop/fs/glob.ts';
import { mrHome } from '../../home.ts';
import type { Application } from '../application.ts';

const ANY_HOME = /^\/(?:root|(?:home|Users)(?:\/[^/]+)?)$/;

/** Throws unless a place may be deleted, emptied or moved away. */
export function assertDisposable(place: Place, { files, directory }: Application): void {
  files.assertRemovable(place);
  if (!isLocal(place)) return;
  // Only the parent's links are followed, since removing a link leaves what it leads to.
  const spellings = [place.local, path.join(realPath(path.dirname(place.local)), path.basename(place.local))];
  const refuse = (what: string): never => {
    throw new MrError('MR_PATH', `refusing to remove ${place.shown}: it is or holds ${what}`);
  };
  if (spellings.some((local) => ANY_HOME.test(local))) refuse('a home directory');
  const precious = [
    [os.homedir(), 'a home directory'],
    [directory.local, "the application's directory"],
    [files.root, 'the root of the filesystem'],
    [mrHome(), 'the run store'],
  ] as const;
  for (const [kept, what] of precious) {
    if (spellings.some((local) => isWithin(local, kept) || isWithin(local, realPath(kept)))) refuse(what);
  }
}

/** Removes all the places or, if one of them is refused, none. */
export async function remove(places: readonly Place[], application: Application): Promise<void> {
  for (const place of places) assertDisposable(place, application);
  for (const { local } of places) await fs.promises.rm(local, { recursive: true, force: true });
}

export async function deleteMatches(pattern: string, application: Application): Promise<void> {
  const { files } = application;
  const emptied = /^(.*\/)\*+\/?$/.exec(pattern)?.[1];
  // Emptying a local directory is as bad as deleting it.
  if (emptied !== undefined && isLocal(files.resolve(emptied))) {
    assertDisposable(files.resolve(`file://${realPath(files.resolve(emptied).local)}`), application);
  }
  await remove(glob(files, pattern), application);
}
