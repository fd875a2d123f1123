import { createHash } from 'node:crypto';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { contentOf } from '../../hadoop/fs/content.ts';
import { cloneFile, isLink, makeDirectory } from '../../hadoop/fs/local-disk.ts';
import { type Item, type Place, childOf, childrenOf, isDirectory, isWithin, itemAt } from '../../hadoop/fs/places.ts';
import { glob } from '../../hadoop/fs/glob.ts';
import { type ActionContext, ActionError, LAUNCH_FAILED, textsOf } from './action.ts';
import { prepare } from './fs.ts';
import { assertDisposable, remove } from './removal.ts';

const FLAGS = /^-(update|overwrite|delete|skipcrccheck|p[rbugpcaxte]*)$/;
const IGNORED_FLAGS = /^-(i|v|async|atomic|append|direct|useiterator|D.+)$/;
const IGNORED_WITH_VALUE = /^-(m|log|tmp|strategy|bandwidth|numListstatusThreads|blocksperchunk|copybuffersize|D)$/;

function failure(message: string): ActionError {
  return new ActionError(LAUNCH_FAILED, `distcp: ${message}`);
}

function existing(place: Place): Item {
  const item = itemAt(place);
  if (!item) throw failure(`${place.shown} does not exist`);
  return item;
}

async function parseArguments({ body, application }: ActionContext): Promise<{
  flags: Set<string>;
  sources: string[];
  target: string;
}> {
  const words = textsOf(body, 'arg');
  const flags = new Set<string>();
  const paths: string[] = [];
  for (let word; (word = words.shift()) !== undefined;) {
    if (word === '-f') {
      const list = await text(contentOf(existing(application.files.resolve(words.shift() ?? ''))));
      paths.unshift(
        ...list
          .split('\n')
          .map((line) => line.trim())
          .filter(Boolean),
      );
    } else if (IGNORED_WITH_VALUE.test(word)) words.shift();
    else if (FLAGS.test(word)) flags.add(word);
    else if (!word.startsWith('-')) paths.push(word);
    else if (!IGNORED_FLAGS.test(word)) throw failure(`the option ${word} is not supported`);
  }
  if (paths.length < 2) throw failure('it needs a source and a target');
  if (flags.has('-update') && flags.has('-overwrite')) throw failure('-update and -overwrite exclude each other');
  if (flags.has('-delete') && !flags.has('-update') && !flags.has('-overwrite')) {
    throw failure('-delete needs -update or -overwrite');
  }
  return { flags, sources: paths.slice(0, -1), target: paths.at(-1)! };
}

interface Copy {
  readonly from: Item;
  readonly to: Place;
}

/** Every source file and directory by the local path of its copy, parents first. */
function plan(sources: readonly Item[], target: Place, copiesContents: boolean): Map<string, Copy> {
  const targetKind = itemAt(target)?.kind;
  if (targetKind === 'file' && (sources.length > 1 || sources[0]!.kind === 'directory')) {
    throw failure(`the target ${target.shown} is a file`);
  }
  const copies = new Map<string, Copy>();
  const add = (from: Item, to: Place): void => {
    const rival = copies.get(to.local)?.from;
    if (rival && !(from.kind === 'directory' && rival.kind === 'directory')) {
      throw failure(`${rival.shown} and ${from.shown} would have the same name in the target`);
    }
    copies.set(to.local, { from, to });
    if (from.kind !== 'directory') return;
    for (const entry of childrenOf(from)) add(existing(entry), childOf(to, path.basename(entry.local)));
  };
  for (const source of sources) {
    const becomesTarget =
      (sources.length === 1 && targetKind !== 'directory') || (copiesContents && source.kind === 'directory');
    add(source, becomesTarget ? target : childOf(target, path.basename(source.local)));
  }
  return copies;
}

async function digest(file: Item): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(contentOf(file), hash);
  return hash.digest('hex');
}

async function needsCopy({ from, to }: Copy, flags: ReadonlySet<string>): Promise<boolean> {
  const old = itemAt(to);
  if (old?.kind === 'directory') throw failure(`a file cannot replace the directory ${to.local}`);
  if (!old || flags.has('-overwrite')) return true;
  if (!flags.has('-update')) return false;
  if (old.size !== from.size) return true;
  return !flags.has('-skipcrccheck') && (await digest(from)) !== (await digest(old));
}

/** What the target holds that the sources do not. */
function strays(directory: Place, copies: ReadonlyMap<string, Copy>): Place[] {
  if (isLink(directory.local) || !isDirectory(directory)) return [];
  return childrenOf(directory).flatMap((entry) => (copies.has(entry.local) ? strays(entry, copies) : [entry]));
}

export async function runDistcp(context: ActionContext): Promise<undefined> {
  const { application, attempt } = context;
  await prepare(context);
  const { flags, ...paths } = await parseArguments(context);
  const target = application.files.resolve(paths.target);
  const sources = paths.sources.flatMap((pattern) => {
    const matches = glob(application.files, pattern);
    if (matches.length === 0) throw failure(`${pattern} does not exist`);
    return matches;
  });
  context.accessed({ read: sources.map(({ local }) => local), wrote: [target.local] });
  if (flags.has('-delete')) {
    assertDisposable(target, application);
    if (sources.some(({ local }) => isWithin(target.local, local))) throw failure('-delete would remove a source');
  }
  // As in DistCp, a target that is a file is always replaced.
  if (itemAt(target)?.kind === 'file') flags.add('-overwrite');
  const keepsTimes = [...flags].some((flag) => /^-p(.*t.*)?$/.test(flag));
  const copies = plan(sources, target, flags.has('-update') || flags.has('-overwrite'));
  let copied = 0;
  for (const { from, to } of copies.values()) {
    attempt.signal.throwIfAborted();
    makeDirectory(from.kind === 'directory' ? to.local : path.dirname(to.local));
    if (from.kind === 'directory' || !(await needsCopy({ from, to }, flags))) continue;
    // With one name for the action, its next attempt clears what a killed one left.
    const partial = path.join(path.dirname(to.local), `.distcp.tmp.${context.jobId}.${context.name}`);
    await cloneFile(from.local, to.local, partial, keepsTimes);
    copied++;
  }
  if (flags.has('-delete')) await remove(strays(target, copies), application);
  attempt.log.line(`Files copied: ${copied}`, 'stdout');
}
