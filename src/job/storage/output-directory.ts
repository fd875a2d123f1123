// The output directory appears by one rename, whole or not at all.
import fs from 'node:fs';
import path from 'node:path';
import { crc32 } from 'node:zlib';
import { removeTree, syncToDisk } from '../../bytes/files.ts';
import { MrError, errorCode } from '../../errors.ts';
import { isAbandoned, isOwnDirectory, ownedName } from './owner.ts';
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

/** Puts back an output that a killed job had moved aside, or drops it if that job's own is in place. */
export async function restorePrevious(output: string): Promise<void> {
  const parent = path.dirname(output);
  const names = await fs.promises.readdir(parent).catch(() => []);
  const left = names
    .map((name) => path.join(parent, name))
    .filter((dir) => dir.startsWith(`${previousPrefix(output)}-`));
  for (const previous of left.filter(isAbandoned)) {
    if (!exists(output)) fs.renameSync(previous, output);
    else if (exists(path.join(output, '_SUCCESS')) && isOwnDirectory(previous)) {
      // Under this name no later run can take a half-removed directory for an output.
      const discarded = siblingOf(output, ownedName('mr-job'));
      fs.renameSync(previous, discarded);
      await removeTree(discarded);
    }
  }
}

/** Refuses an output that exists, unless it may be overwritten and holds nothing but an earlier job's output. */
export function checkOutput(output: string, overwrite: boolean): void {
  const parent = fs.existsSync(path.dirname(output)) ? fs.statSync(path.dirname(output)) : undefined;
  if (parent && !parent.isDirectory())
    refuse(`the output ${output} cannot be made: ${path.dirname(output)} is a file.`);
  if (!exists(output)) return;
  if (!overwrite)
    refuse(`the output ${output} already exists. Remove it, choose another, or replace it with --overwrite.`);
  if (!fs.lstatSync(output).isDirectory()) refuse(`the output ${output} is not a directory, so it is not overwritten.`);
  const foreign = fs
    .readdirSync(output, { withFileTypes: true })
    .find((entry) => !entry.isFile() || !JOB_OUTPUT.test(entry.name));
  if (foreign) refuse(`the output ${output} holds ${foreign.name}, which is not job output, so it is not overwritten.`);
}

export function checkOutputIsNoInput(output: string, inputs: readonly { name: string; path: string }[]): void {
  const inside = inputs.find((input) => input.path === output || input.path.startsWith(output + path.sep));
  if (inside) refuse(`the output ${output} is or holds the input ${inside.name}, so it is not overwritten.`);
}

/** False if a directory with files in it is already there. */
function renameIfFree(from: string, to: string): boolean {
  try {
    fs.renameSync(from, to);
    return true;
  } catch (error) {
    if (errorCode(error) === 'ENOTEMPTY' || errorCode(error) === 'EEXIST') return false;
    throw error;
  }
}

/** `staged` must be whole and synced. A replaced output is moved to `trash`, which the caller removes. */
export async function publish(staged: string, output: string, overwrite: boolean, trash: string): Promise<void> {
  const moved: string[] = [];
  try {
    for (let tries = 1; !renameIfFree(staged, output); tries++) {
      if (!overwrite || tries === MAX_COMMIT_TRIES)
        refuse(`the output ${output} was made by another job while this one ran.`);
      moveAside(output, moved);
    }
  } catch (error) {
    if (moved.length > 0) renameIfFree(moved.at(-1)!, output);
    throw error;
  }
  await syncToDisk(path.dirname(output));
  if (moved.length > 0) fs.mkdirSync(trash, { recursive: true });
  for (const [index, previous] of moved.entries()) fs.renameSync(previous, path.join(trash, String(index)));
}

function moveAside(output: string, moved: string[]): void {
  const previous = ownedName(previousPrefix(output));
  try {
    checkOutput(output, true);
    fs.renameSync(output, previous);
    moved.push(previous);
  } catch (error) {
    // A job racing this one has just moved it aside itself.
    if (errorCode(error) !== 'ENOENT') throw error;
  }
}
