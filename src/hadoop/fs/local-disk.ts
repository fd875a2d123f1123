// What only a local disk has, and a FileSystem therefore lacks: modes, owners, links, renames, empty directories, pipes,
// and writing in place.
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { replaceFile } from '../../fs/replace-file.ts';

export type Attributes = Pick<fs.Stats, 'mode' | 'uid' | 'gid' | 'atime' | 'mtime'>;

/** The rights and the sticky bit. */
export const MODE_BITS = 0o1777;

export function attributesOf(file: string): Attributes {
  return fs.statSync(file);
}

export function setMode(file: string, mode: number): void {
  fs.chmodSync(file, mode & MODE_BITS);
}

export function setTimes(file: string, { atime, mtime }: Attributes): void {
  fs.utimesSync(file, atime, mtime);
}

export function mayAccess(file: string, right: 'R_OK' | 'W_OK'): boolean {
  try {
    fs.accessSync(file, fs.constants[right]);
    return true;
  } catch {
    return false;
  }
}

export function isLink(file: string): boolean {
  return fs.lstatSync(file).isSymbolicLink();
}

export function rename(from: string, to: string): void {
  fs.renameSync(from, to);
}

/** With its parents, unless it is there. */
export function makeDirectory(directory: string): void {
  fs.mkdirSync(directory, { recursive: true });
}

export function removeEmptyDirectory(directory: string): void {
  fs.rmdirSync(directory);
}

export function readStream(file: string): AsyncIterable<Buffer> {
  return fs.createReadStream(file);
}

/** Appends to a file, or feeds a pipe or a device. */
export function appendTo(file: string, content: AsyncIterable<Buffer | string>): Promise<void> {
  return pipeline(content, fs.createWriteStream(file, { flags: 'a' }));
}

/** Makes an empty file, or renews the time of one. Through a link, it reaches what that leads to. */
export function touch(file: string): void {
  makeDirectory(path.dirname(file));
  fs.writeFileSync(file, '');
}

/** A copy with the same mode, whole or not at all, that shares the original's blocks where the disk can. */
export function cloneFile(from: string, to: string, temporary: string, keepsTimes: boolean): Promise<void> {
  const write = async (): Promise<void> => {
    const attributes = attributesOf(from);
    await fs.promises.copyFile(from, temporary, fs.constants.COPYFILE_FICLONE);
    if (keepsTimes) setTimes(temporary, attributes);
  };
  return replaceFile(to, write, { temporary, isDurable: false });
}
