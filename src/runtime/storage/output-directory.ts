// The output directory appears by one rename, whole or not at all.
import fs from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import { syncToDisk } from '../../fs/files.ts';
import { MrError, errorCode } from '../../base/errors.ts';
import type { Settings } from '../options.ts';
import { discard } from './leftovers.ts';
import { isAbandoned, isForeign, isOwnDirectory, ownedName } from '../../base/owner.ts';
import { siblingOf } from './workspace.ts';

const JOB_OUTPUT = /^\.?(_SUCCESS|_rejects(\.\w+)?|part-(?:[mr]-)?\d{5,}(\.\w+)?)(\.crc)?$|^\.DS_Store$/;
const MAX_COMMIT_TRIES = 8;

function refuse(message: string): never {
  throw new MrError('MR_OUTPUT_EXISTS', message);
}

function exists(file: string): boolean {
  return fs.lstatSync(file, { throwIfNoEntry: false }) !== undefined;
}

/** The path with the links of its existing part resolved, so that it can be compared with others. */
export function realPath(file: string): string {
  return fs.existsSync(file) ? fs.realpathSync(file) : path.join(realPath(path.dirname(file)), path.basename(file));
}

/** The start of the name under which an output waits while it is being replaced. */
function previousPrefix(output: string): string {
  return siblingOf(output, `mr-previous-${crc32(path.basename(output)).toString(16)}`);
}

/** Returns undefined if a job racing this one has just moved the directory that `work` needs. */
function unlessMoved<T>(work: () => T): T | undefined {
  try {
    return work();
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Puts back an output that a killed job had moved aside, and says so; or drops it if that job's own is in place. */
export async function restorePrevious(output: string): Promise<boolean> {
  const parent = path.dirname(output);
  const prefix = `${path.basename(previousPrefix(output))}-`;
  const names = await fs.promises.readdir(parent).catch(() => []);
  let isRestored = false;
  for (const previous of names.filter((name) => name.startsWith(prefix)).map((name) => path.join(parent, name))) {
    // If a job on another machine is still committing after all, it moves the output aside once more.
    if (!exists(output) && (isAbandoned(previous) || isForeign(previous)))
      isRestored = unlessMoved(() => renameIfFree(previous, output)) ?? false;
    else if (isAbandoned(previous) && exists(path.join(output, '_SUCCESS')) && isOwnDirectory(previous))
      await discard(previous).catch(() => {});
  }
  return isRestored;
}

/** Refuses an output that exists, unless it may be overwritten and holds nothing but an earlier job's output. */
export function checkOutput(output: string, overwrite: boolean): void {
  let above = path.dirname(output);
  while (!fs.existsSync(above)) above = path.dirname(above);
  const parent = fs.statSync(above);
  if (!parent.isDirectory()) refuse(`the output ${output} cannot be made: ${above} is a file.`);
  const stats = fs.lstatSync(output, { throwIfNoEntry: false });
  if (!stats) return;
  if (!overwrite)
    refuse(`the output ${output} already exists. Remove it, choose another, or replace it with --overwrite.`);
  if (!stats.isDirectory()) refuse(`the output ${output} is not a directory, so it is not overwritten.`);
  if (stats.dev !== parent.dev)
    refuse(`the output ${output} is a mount point, which cannot be replaced. Choose a new directory inside it.`);
  const entries = unlessMoved(() => fs.readdirSync(output, { withFileTypes: true }));
  const foreign = entries?.find((entry) => !entry.isFile() || !JOB_OUTPUT.test(entry.name));
  if (foreign) refuse(`the output ${output} holds ${foreign.name}, which is not job output, so it is not overwritten.`);
}

function holds(dir: string, file: string): boolean {
  return file === dir || file.startsWith(dir + path.sep);
}

/** Refuses an output that is or holds a path which the job was told to use, whether or not it has files to read. */
export function checkOutputIsApart(output: string, { input = [], cwd, tmpDir }: Settings): void {
  if (holds(output, realPath(tmpDir))) refuse(`the output ${output} is or holds the --tmp-dir. Choose another.`);
  const inputs = input.map((name) => ({ name, path: realPath(path.resolve(cwd, name)) }));
  if (exists(output)) checkOutputIsNoInput(output, inputs);
}

export function checkOutputIsNoInput(output: string, inputs: readonly { name: string; path: string }[]): void {
  const inside = inputs.find((input) => holds(output, input.path));
  if (inside) refuse(`the output ${output} is or holds the input ${inside.name}, so it is not overwritten.`);
}

/** False if a file, or a directory with files in it, is already there. */
function renameIfFree(from: string, to: string): boolean {
  try {
    fs.renameSync(from, to);
    return true;
  } catch (error) {
    if (['ENOTEMPTY', 'EEXIST', 'ENOTDIR'].includes(errorCode(error)!)) return false;
    throw error;
  }
}

/**
 * `staged` must be whole and synced. A replaced output is moved beside it, for the caller to remove. After a failure
 * the output is as it was.
 */
export async function publish(staged: string, output: string, overwrite: boolean): Promise<void> {
  const moved: string[] = [];
  let published: number | undefined;
  try {
    const { ino } = fs.statSync(staged);
    for (let tries = 1; !renameIfFree(staged, output); tries++) {
      if (!overwrite || tries === MAX_COMMIT_TRIES)
        refuse(`the output ${output} was made by another job while this one ran.`);
      checkOutput(output, true);
      const previous = ownedName(previousPrefix(output));
      if (unlessMoved(() => renameIfFree(output, previous))) moved.push(previous);
    }
    published = ino;
    await syncToDisk(path.dirname(output));
  } catch (error) {
    if (published !== undefined && fs.statSync(output, { throwIfNoEntry: false })?.ino === published)
      fs.renameSync(output, staged);
    if (moved.length > 0) unlessMoved(() => renameIfFree(moved.at(-1)!, output));
    throw error;
  }
  // The job has succeeded. What cannot be moved now is dropped by the next run.
  for (const [index, previous] of moved.entries())
    await fs.promises.rename(previous, `${staged}-previous-${index}`).catch(() => {});
}
