import fs from 'node:fs';
import path from 'node:path';
import { MrError } from '../../base/errors.ts';
import { PathTarget, flushToDisk, stampOf, statOrNothing } from './path-target.ts';
import type { TargetOptions } from './target.ts';

const SUCCESS = '_SUCCESS';

function dataFiles(directory: string): string[] {
  return fs
    .readdirSync(directory)
    .filter((name) => !/^[._]/.test(name))
    .sort()
    .map((name) => path.join(directory, name))
    .flatMap((entry) => (fs.statSync(entry).isDirectory() ? dataFiles(entry) : [entry]));
}

export class DirectoryTarget extends PathTarget {
  #staged = false;

  exists(): boolean {
    return this.stamp() !== undefined;
  }

  stamp(): string | undefined {
    return stampOf(path.join(this.path, SUCCESS));
  }

  /** A directory that `stage` did not make may hold other files, so it loses only its marker. */
  remove(): void {
    fs.rmSync(this.#staged ? this.path : path.join(this.path, SUCCESS), { recursive: true, force: true });
  }

  /** Names that start with `_` or `.` are left out. */
  files(): string[] {
    return dataFiles(this.path);
  }

  /** Gives `write` an empty directory to fill, which then gains `_SUCCESS` and takes the target's place. */
  override async stage<T>(write: (temporary: string) => T | Promise<T>): Promise<T> {
    this.#checkReplaceable();
    return super.stage((temporary) => {
      fs.mkdirSync(temporary);
      return write(temporary);
    });
  }

  protected async commit(temporary: string): Promise<void> {
    for (const file of dataFiles(temporary)) await flushToDisk(file);
    fs.writeFileSync(path.join(temporary, SUCCESS), '');
    this.#checkReplaceable();
    const old = this.temporaryPath();
    if (fs.existsSync(this.path)) fs.renameSync(this.path, old);
    fs.renameSync(temporary, this.path);
    this.#staged = true;
    await fs.promises.rm(old, { recursive: true, force: true });
  }

  #checkReplaceable(): void {
    const stats = statOrNothing(this.path);
    if (stats === undefined || this.exists() || (stats.isDirectory() && fs.readdirSync(this.path).length === 0)) return;
    const what = stats.isDirectory() ? `holds files but no ${SUCCESS}` : 'is a file';
    throw new MrError(
      'MR_TARGET',
      `${this.path} ${what}, so it is not an output to replace. Move it or choose another path.`,
    );
  }
}

/** A directory such as a job writes. It is complete once it holds `_SUCCESS`. */
export function directory(location: string | URL, options?: TargetOptions): DirectoryTarget {
  return new DirectoryTarget(location, options);
}
