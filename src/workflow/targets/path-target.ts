import { createHash, randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import { MrError, errorCode } from '../../base/errors.ts';
import { currentTask } from '../tasks/current.ts';
import type { Target, TargetOptions } from './target.ts';

/** A path under the working directory as a relative one, and any other uri as it is. */
export function shortUri(uri: string): string {
  const prefix = process.cwd() + path.sep;
  return uri.startsWith(prefix) ? uri.slice(prefix.length) : uri;
}

export function statOrNothing(file: string): fs.Stats | undefined {
  try {
    return fs.statSync(file, { throwIfNoEntry: false });
  } catch (error) {
    if (errorCode(error) === 'ENOTDIR') return undefined;
    throw error;
  }
}

export function stampOf(file: string): string | undefined {
  const stats = statOrNothing(file);
  return stats && `${stats.ino}:${stats.size}:${stats.mtimeMs}`;
}

/** Without this, a power cut could keep the rename that follows and lose the content. */
export async function flushToDisk(file: string): Promise<void> {
  if (fs.statSync(file).size === 0) return;
  const handle = await fs.promises.open(file, 'r');
  try {
    await handle.datasync();
  } finally {
    await handle.close();
  }
}

/** Streams a UTF-8 file's text, without a byte order mark. */
export async function* decodedChunks(file: string): AsyncGenerator<string> {
  const decoder = new TextDecoder('utf-8', { fatal: true });
  try {
    for await (const chunk of fs.createReadStream(file)) yield decoder.decode(chunk as Buffer, { stream: true });
    yield decoder.decode();
  } catch (error) {
    if (errorCode(error) !== 'ERR_ENCODING_INVALID_ENCODED_DATA') throw error;
    throw new MrError('MR_INPUT', `${shortUri(file)} is not UTF-8 text. Convert it, or read its bytes.`);
  }
}

/** Unlike `readline`, this leaves a lone CR inside its line, as a job does. */
export async function* linesOf(file: string): AsyncGenerator<string> {
  let rest = '';
  for await (const chunk of decodedChunks(file)) {
    const lines = chunk.split('\n');
    lines[0] = rest + lines[0];
    rest = lines.pop()!;
    for (const line of lines) yield line.endsWith('\r') ? line.slice(0, -1) : line;
  }
  if (rest !== '') yield rest;
}

/** A target on the local filesystem. It is written under a hidden name beside its own, then renamed. */
export abstract class PathTarget implements Target {
  /** Absolute. */
  readonly path: string;
  readonly description: TargetOptions['description'];
  readonly columns: TargetOptions['columns'];

  constructor(location: string | URL, { description, columns }: TargetOptions = {}) {
    const isUrl = location instanceof URL || (typeof location === 'string' && /^[a-z][a-z\d]+:\/\//i.test(location));
    if (isUrl && !String(location).startsWith('file:')) {
      throw new MrError(
        'MR_TARGET',
        `${String(location)} is not a local path. Other stores need a target of your own.`,
      );
    }
    if (!isUrl && (typeof location !== 'string' || location === '')) {
      throw new TypeError(`a target needs a path, not ${JSON.stringify(location)}`);
    }
    this.path = isUrl ? path.resolve(fileURLToPath(location)) : path.resolve(location);
    this.description = description;
    this.columns = columns;
  }

  get uri(): string {
    return this.path;
  }

  abstract exists(): boolean;
  abstract stamp(): string | undefined;
  abstract remove(): void;
  /** The files that hold its data, in order. */
  abstract files(): string[];
  protected abstract commit(temporary: string): Promise<void>;

  toString(): string {
    return this.path;
  }

  /** The whole content, which must be UTF-8. */
  async text(): Promise<string> {
    let text = '';
    for (const file of this.files()) for await (const chunk of decodedChunks(file)) text += chunk;
    return text;
  }

  /** Streams the lines, without their endings. */
  async *lines(): AsyncGenerator<string> {
    for (const file of this.files()) yield* linesOf(file);
  }

  /** Gives `write` a temporary path, which takes the target's place if `write` succeeds and has made it. */
  async stage<T>(write: (temporary: string) => T | Promise<T>): Promise<T> {
    const signal = currentTask.getStore()?.signal;
    signal?.throwIfAborted();
    fs.mkdirSync(path.dirname(this.path), { recursive: true });
    const temporary = this.temporaryPath();
    try {
      const result = await write(temporary);
      // Work that has outlived its attempt must not overwrite that of the next.
      signal?.throwIfAborted();
      if (fs.existsSync(temporary)) await this.commit(temporary);
      return result;
    } catch (error) {
      fs.rmSync(temporary, { recursive: true, force: true });
      throw error;
    }
  }

  /** Deletes the temporaries that a killed writer left. Call it only while holding the target's lock. */
  sweep(): void {
    const parent = path.dirname(this.path);
    const prefix = this.#temporaryPrefix();
    for (const name of fs.existsSync(parent) ? fs.readdirSync(parent) : []) {
      if (name.startsWith('.') && name.includes(prefix))
        fs.rmSync(path.join(parent, name), { recursive: true, force: true });
    }
  }

  /** It keeps the extension, by which some programs choose a format. */
  protected temporaryPath(): string {
    const extension = /(\.\w{1,10}){1,2}$/.exec(path.basename(this.path))?.[0] ?? '';
    return path.join(path.dirname(this.path), this.#temporaryPrefix() + randomUUID().slice(0, 8) + extension);
  }

  #temporaryPrefix(): string {
    return `.mr-${createHash('sha1').update(path.basename(this.path)).digest('hex').slice(0, 12)}-`;
  }
}
