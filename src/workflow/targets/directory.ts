import fs from 'node:fs';
import path from 'node:path';
import { MrError } from '../../base/errors.ts';
import { SUCCESS } from '../../fs/commit-directory.ts';
import { local } from '../../fs/local.ts';
import { JOB_OUTPUT } from '../../runtime/storage/output-directory.ts';
import type { Draft } from './draft.ts';
import { PathTarget } from './path-target.ts';
import type { TargetOptions } from './target.ts';

function dataFiles(directory: string): string[] {
  return local
    .list(directory)
    .filter(({ name }) => !/^[._]/.test(name))
    .map(({ name }) => path.join(directory, name))
    .flatMap((entry) => (local.stat(entry)?.kind === 'directory' ? dataFiles(entry) : [entry]));
}

/** Throws unless what is at the draft's destination is an earlier output. */
function checkReplaceable({ destination, isFromJob, written }: Draft): void {
  const refuse = (what: string): never => {
    const advice = 'so it is not an output to replace. Move it or choose another path.';
    throw new MrError('MR_TARGET', `${destination} ${what}, ${advice}`);
  };
  const status = local.stat(destination);
  if (status === undefined) return;
  if (status.kind !== 'directory') refuse('is a file');
  const entries = local.list(destination);
  if (isFromJob) {
    // As when the job runs by itself, except that the task may have put more beside the parts.
    const foreign = entries.find(({ name }) => !JOB_OUTPUT.test(name) && !local.stat(path.join(written!, name)));
    if (foreign) refuse(`holds ${foreign.name}, which is not job output`);
  } else if (entries.length > 0 && !entries.some(({ name }) => name === SUCCESS)) {
    refuse(`holds files but no ${SUCCESS}`);
  }
}

export class DirectoryTarget extends PathTarget {
  #isCommitted = false;

  exists(): boolean {
    return this.stamp() !== undefined;
  }

  /** A draft gains its marker only with the commit. */
  stamp(): string | undefined {
    const { readPath } = this;
    return local.stat(readPath === this.draft?.written && !this.draft.copied ? readPath : path.join(readPath, SUCCESS))
      ?.stamp;
  }

  /** A directory that was not committed here may hold other files, so it loses only its marker. */
  remove(): void {
    this.draft?.discard();
    local.remove(this.#isCommitted ? this.readPath : path.join(this.readPath, SUCCESS));
  }

  /** Names that start with `_` or `.` are left out. */
  files(): string[] {
    return dataFiles(this.readPath);
  }

  /** Gives `write` the hidden directory, which gains `_SUCCESS` as it takes the target's place. */
  override stage<T>(write: (hidden: string) => T | Promise<T>): Promise<T> {
    return this.drafting((draft) =>
      draft.amend((hidden) => {
        if (!draft.isFromJob) checkReplaceable(draft);
        fs.mkdirSync(hidden, { recursive: true });
        return write(hidden);
      }),
    );
  }

  /** They replace those of an earlier job. */
  takeParts(directory: string): Promise<void> {
    return this.drafting((draft) =>
      draft.amend((hidden) => {
        fs.mkdirSync(hidden, { recursive: true });
        for (const { name } of draft.isFromJob || draft.copied ? local.list(hidden) : [])
          if (JOB_OUTPUT.test(name)) local.remove(path.join(hidden, name));
        draft.isFromJob = true;
        for (const { name } of local.list(directory))
          fs.renameSync(path.join(directory, name), path.join(hidden, name));
      }),
    );
  }

  async commit(draft: Draft): Promise<void> {
    const { path: hidden, destination, signal } = draft;
    if (local.stat(hidden)?.kind !== 'directory')
      throw new MrError('MR_TARGET', `${this.uri} was written as a file. Use file() for it.`);
    await local.publish(hidden, destination, { checkReplaceable: () => checkReplaceable(draft), signal });
    this.#isCommitted = true;
  }
}

/** A directory such as a job writes. It is complete once it holds `_SUCCESS`. */
export function directory(location: string | URL, options?: TargetOptions): DirectoryTarget {
  return new DirectoryTarget(location, options);
}
