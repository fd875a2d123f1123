import fs from 'node:fs';
import path from 'node:path';
import { explainFullDisk, removeTree } from '../../bytes/files.ts';
import { MrError, errorCode, errorMessage } from '../../errors.ts';
import { type InputFile, checkUnchanged } from '../../input-split/input-file.ts';
import type { Settings } from '../options.ts';
import { isAbandoned, isOwnDirectory, ownedName } from './owner.ts';

const RESUMABLE_DAYS = 7;
const MANIFEST = 'manifest.json';
const MANIFEST_VERSION = 1;
const PRIVATE = 0o700;
const SCRATCH = /^\.?mr-job-/;
const RESUMABLE = /^\.?mr-resume-[0-9a-f]{16}$/;
const STAGING = /^\..*\.mr-(job-.+|resume-[0-9a-f]{16})$/s;

/** What a later run needs to know of a scratch directory. */
interface Manifest {
  readonly version: number;
  readonly staging?: string;
  readonly output?: string;
  /** Only if it can be resumed. */
  readonly inputs?: readonly InputFile[];
}

function readManifest(dir: string): Manifest | undefined {
  try {
    return JSON.parse(fs.readFileSync(path.join(dir, MANIFEST), 'utf8')) as Manifest;
  } catch {
    return undefined;
  }
}

/** A hidden name beside the output. */
export function siblingOf(output: string, name: string): string {
  return path.join(path.dirname(output), `.${path.basename(output).slice(0, 40)}.${name}`);
}

/** Takes a resumable directory by leaving a mark in it. Of two that try at once, at most one succeeds. */
function claim(dir: string): string | undefined {
  const mark = ownedName('owner');
  fs.writeFileSync(path.join(dir, mark), '');
  const others = fs.readdirSync(dir).filter((name) => name.startsWith('owner-') && name !== mark);
  if (others.every(isAbandoned)) return path.join(dir, mark);
  fs.rmSync(path.join(dir, mark));
  return undefined;
}

function couldResume(dir: string): boolean {
  const manifest = readManifest(dir);
  if (manifest === undefined) return false;
  const writtenMs = fs.statSync(path.join(dir, MANIFEST)).mtimeMs;
  if (Date.now() - writtenMs > RESUMABLE_DAYS * 86_400_000) return false;
  if (manifest.version !== MANIFEST_VERSION) return true;
  const success = manifest.output && fs.statSync(path.join(manifest.output, '_SUCCESS'), { throwIfNoEntry: false });
  if (!manifest.inputs || (success && success.mtimeMs > writtenMs)) return false;
  try {
    manifest.inputs.forEach(checkUnchanged);
    return true;
  } catch {
    return false;
  }
}

async function removeScratch(dir: string): Promise<void> {
  const staging = readManifest(dir)?.staging;
  if (staging && STAGING.test(path.basename(staging)) && isOwnDirectory(staging)) await removeTree(staging);
  await removeTree(dir);
}

async function clearIfLeftBehind(dir: string): Promise<void> {
  const name = path.basename(dir);
  if (!isOwnDirectory(dir)) return;
  if (RESUMABLE.test(name) ? !couldResume(dir) && claim(dir) : isAbandoned(name)) await removeScratch(dir);
}

/** Clears what killed jobs left in a directory. It is a courtesy, so what cannot be cleared is left. */
async function sweep(parent: string, patterns: readonly RegExp[], except: string): Promise<void> {
  for (const name of await fs.promises.readdir(parent).catch(() => [])) {
    const dir = path.join(parent, name);
    if (dir !== except && patterns.some((pattern) => pattern.test(name))) await clearIfLeftBehind(dir).catch(() => {});
  }
}

function makePrivate(dir: string, option: string): void {
  try {
    fs.mkdirSync(path.dirname(dir), { recursive: true });
    fs.mkdirSync(dir, { mode: PRIVATE });
  } catch (error) {
    if (errorCode(error) === 'EEXIST' && isOwnDirectory(dir)) return fs.chmodSync(dir, PRIVATE);
    const explained = explainFullDisk(error, dir);
    if (explained !== error) throw explained;
    const message = `${path.dirname(dir)} cannot be written to: ${errorMessage(error)}. Choose another ${option}.`;
    throw new MrError('MR_DIRECTORY', message, { cause: error });
  }
}

function resumableName({ output, cwd, input }: Settings): string {
  const identity = JSON.stringify([process.getuid!(), output ?? [cwd, input]]);
  return `mr-resume-${process.getBuiltinModule('node:crypto').hash('sha256', identity).slice(0, 16)}`;
}

/** A job's private directories: one for scratch files, and one beside the output in which that is put together. */
export class Workspace {
  readonly scratchDir: string;
  readonly stagingDir: string;
  private readonly output: string | undefined;
  private readonly mark: string | undefined;

  private constructor(settings: Settings) {
    const { tmpDir, output, resume } = settings;
    const name = resume ? resumableName(settings) : ownedName('mr-job');
    this.output = output;
    // Shared with other hosts, it lies among the user's files, where it must not be taken for input.
    this.scratchDir = path.join(tmpDir, settings.runner ? `.${name}` : name);
    this.stagingDir = output === undefined ? this.scratchDir : siblingOf(output, name);
    makePrivate(this.scratchDir, '--tmp-dir');
    this.mark = resume ? claim(this.scratchDir) : undefined;
    if (resume && !this.mark) throw new MrError('MR_BUSY', `the same job is still running, in ${this.scratchDir}.`);
  }

  static async open(settings: Settings): Promise<Workspace> {
    const workspace = new Workspace(settings);
    const { scratchDir, stagingDir, output } = workspace;
    await sweep(settings.tmpDir, [SCRATCH, RESUMABLE], scratchDir);
    if (output !== undefined) await sweep(path.dirname(output), [/^\..*\.mr-job-/s], stagingDir);
    return workspace;
  }

  /** Makes the staging directory, once the job is known to be able to start. */
  prepare(resumableInputs: readonly InputFile[] | undefined): void {
    const { scratchDir, stagingDir, output } = this;
    const manifest: Manifest = { version: MANIFEST_VERSION, staging: stagingDir, output, inputs: resumableInputs };
    fs.writeFileSync(path.join(scratchDir, MANIFEST), JSON.stringify(manifest));
    makePrivate(stagingDir, '--output');
  }

  /** Removes the attempts' directories, except those named. */
  async removeAttempts(keep: ReadonlySet<string>): Promise<void> {
    for (const dir of new Set([this.scratchDir, this.stagingDir])) {
      const stale = fs.readdirSync(dir).filter((name) => /^(step\d|output$|previous$)/.test(name) && !keep.has(name));
      await Promise.all(stale.map((name) => removeTree(path.join(dir, name))));
    }
  }

  /** With `keep`, a later run can resume from what is here. */
  async close(keep: boolean): Promise<void> {
    if (keep && this.mark && fs.existsSync(path.join(this.scratchDir, MANIFEST)))
      return fs.rmSync(this.mark, { force: true });
    if (this.stagingDir !== this.scratchDir && fs.existsSync(this.stagingDir)) await removeTree(this.stagingDir);
    await removeTree(this.scratchDir);
  }
}
