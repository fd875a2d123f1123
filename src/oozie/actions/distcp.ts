import { createHash } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { type Place, childOf, childrenOf, isWithin, statOf } from '../../hadoop/fs/places.ts';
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

function parseArguments({ body, application }: ActionContext): {
  flags: Set<string>;
  sources: string[];
  target: string;
} {
  const words = textsOf(body, 'arg');
  const flags = new Set<string>();
  const paths: string[] = [];
  for (let word; (word = words.shift()) !== undefined;) {
    if (word === '-f') {
      const list = fs.readFileSync(application.files.resolve(words.shift() ?? '').local, 'utf8');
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

/** Every source file and directory by the local path of its copy, parents first. */
function plan(sources: readonly Place[], target: Place, copiesContents: boolean): Map<string, Place> {
  const existing = statOf(target.local);
  if (existing?.isFile() && (sources.length > 1 || statOf(sources[0]!.local)!.isDirectory())) {
    throw failure(`the target ${target.shown} is a file`);
  }
  const copies = new Map<string, Place>();
  const add = (source: Place, copy: string): void => {
    const isDirectory = statOf(source.local)!.isDirectory();
    const rival = copies.get(copy);
    if (rival && !(isDirectory && statOf(rival.local)!.isDirectory())) {
      throw failure(`${rival.shown} and ${source.shown} would have the same name in the target`);
    }
    copies.set(copy, source);
    if (isDirectory) for (const entry of childrenOf(source)) add(entry, path.join(copy, path.basename(entry.local)));
  };
  for (const source of sources) {
    const becomesTarget =
      (sources.length === 1 && !existing?.isDirectory()) || (copiesContents && statOf(source.local)!.isDirectory());
    add(source, becomesTarget ? target.local : childOf(target, path.basename(source.local)).local);
  }
  return copies;
}

async function digest(file: string): Promise<string> {
  const hash = createHash('sha256');
  await pipeline(fs.createReadStream(file), hash);
  return hash.digest('hex');
}

async function needsCopy(source: string, copy: string, flags: ReadonlySet<string>): Promise<boolean> {
  const existing = statOf(copy);
  if (existing?.isDirectory()) throw failure(`a file cannot replace the directory ${copy}`);
  if (!existing || flags.has('-overwrite')) return true;
  if (!flags.has('-update')) return false;
  if (existing.size !== statOf(source)!.size) return true;
  return !flags.has('-skipcrccheck') && (await digest(source)) !== (await digest(copy));
}

/** What the target holds that the sources do not. */
function strays(directory: Place, copies: ReadonlyMap<string, Place>): Place[] {
  if (!fs.lstatSync(directory.local).isDirectory()) return [];
  return childrenOf(directory).flatMap((entry) => (copies.has(entry.local) ? strays(entry, copies) : [entry]));
}

export async function runDistcp(context: ActionContext): Promise<undefined> {
  const { application, attempt } = context;
  await prepare(context);
  const { flags, ...paths } = parseArguments(context);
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
  if (statOf(target.local)?.isFile()) flags.add('-overwrite');
  const keepsTimes = [...flags].some((flag) => /^-p(.*t.*)?$/.test(flag));
  const copies = plan(sources, target, flags.has('-update') || flags.has('-overwrite'));
  let copied = 0;
  for (const [copy, { local }] of copies) {
    attempt.signal.throwIfAborted();
    const stats = statOf(local)!;
    fs.mkdirSync(stats.isDirectory() ? copy : path.dirname(copy), { recursive: true });
    if (stats.isDirectory() || !(await needsCopy(local, copy, flags))) continue;
    // A copy that is cut short must not pass for a finished one when the action runs again.
    const partial = path.join(path.dirname(copy), `.distcp.tmp.${context.jobId}.${context.name}`);
    await fs.promises.copyFile(local, partial, fs.constants.COPYFILE_FICLONE);
    if (keepsTimes) fs.utimesSync(partial, stats.atime, stats.mtime);
    fs.renameSync(partial, copy);
    copied++;
  }
  if (flags.has('-delete')) await remove(strays(target, copies), application);
  attempt.log.line(`Files copied: ${copied}`, 'stdout');
}
