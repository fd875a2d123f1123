import fs from 'node:fs';
import path from 'node:path';
import { sort } from 'fast-sort';
import { MrError, errorCode } from '../base/errors.ts';
import { unreadable } from '../formats/input-file.ts';
import { fileSystemOf } from '../fs/filesystem.ts';

/** Names the standard input. */
export const STDIN = '-';

export interface ListedInput {
  readonly name: string;
  /** Absolute, with no links. */
  readonly path: string;
  /** It can be read only once, as a pipe can. */
  readonly isStream: boolean;
}

function isHidden(name: string): boolean {
  return /^[_.]/.test(name) && name !== '.' && name !== '..';
}

async function matchGlob(pattern: string, cwd: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  // Directories that exist are names, whatever characters they have; and parentheses are, as in a shell.
  const segments = pattern.split('/');
  let named = 0;
  while (exists(path.resolve(cwd, `${segments.slice(0, named + 1).join('/')}/`)) && named < segments.length - 1)
    named++;
  const base = segments
    .slice(0, named)
    .map((segment) => `${segment}/`)
    .join('');
  const rest = segments.slice(named).join('/');
  if (!/[*?[{]|[+@!]\(/.test(rest)) throw unreadable(pattern, { code: 'ENOENT' });
  const escaped = rest.replace(/(?<![+@!\\])\(([^()]*)\)/g, '\\($1\\)').replace(/^!(?!\()/, '\\!');
  const matches = await glob(escaped, { cwd: path.resolve(cwd, base), onlyFiles: false, expandDirectories: false });
  // A hidden name must have been asked for: a wildcard alone does not reach it.
  const asked = rest.split('/').filter(isHidden).length;
  const visible = matches.filter((match) => match.split('/').filter(isHidden).length <= asked);
  if (visible.length === 0) throw new MrError('MR_INPUT', `no file matches the input ${pattern}.`);
  return sort(visible.map((match) => base + match)).asc();
}

class Listing {
  readonly inputs: ListedInput[] = [];
  private readonly seen = new Set<string>();

  async addPath(name: string, location: string, isNamed: boolean): Promise<void> {
    const fileSystem = fileSystemOf(location);
    try {
      const kind = (await fileSystem.stat(location))?.kind;
      if (kind === undefined) throw unreadable(name, { code: 'ENOENT' });
      if (kind === 'directory') await this.addDirectory(name, await fileSystem.resolve(location));
      else if (kind === 'file') this.add(name, await fileSystem.resolve(location), false);
      else if (isNamed) this.add(name, location, true);
      else throw new MrError('MR_INPUT', `the input ${name} is a pipe or a device. To read it, name it by itself.`);
    } catch (error) {
      throw error instanceof MrError ? error : unreadable(name, error);
    }
  }

  add(name: string, real: string, isStream: boolean): void {
    if (this.isNew(real)) this.inputs.push({ name, path: real, isStream });
  }

  private async addDirectory(name: string, real: string): Promise<void> {
    if (!this.isNew(real)) return;
    for (const entry of await fileSystemOf(real).list(real)) {
      if (isHidden(entry.name)) continue;
      const [childName, child] = [path.join(name, entry.name), path.join(real, entry.name)];
      if (entry.kind === 'file') this.add(childName, child, false);
      else await this.addPath(childName, child, false);
    }
  }

  private isNew(real: string): boolean {
    return !this.seen.has(real) && Boolean(this.seen.add(real));
  }
}

function exists(file: string): boolean {
  try {
    return Boolean(fs.lstatSync(file));
  } catch (error) {
    return errorCode(error) === 'EACCES';
  }
}

/** The files that paths, directories and globs name, each once, in the order given and by name within that. */
export async function listInputs(patterns: readonly string[], cwd: string): Promise<ListedInput[]> {
  const listing = new Listing();
  for (const pattern of patterns) {
    if (pattern === STDIN || pattern === '/dev/stdin') {
      listing.add('stdin', STDIN, true);
      continue;
    }
    // A name with brackets in it is a name if such a file exists.
    const names = exists(path.resolve(cwd, pattern)) ? [pattern] : await matchGlob(pattern, cwd);
    for (const name of names) await listing.addPath(name, path.resolve(cwd, name), true);
  }
  return listing.inputs;
}
