import fs from 'node:fs';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { inspect } from 'node:util';
import { MrError } from '../../base/errors.ts';
import { PathTarget, flushToDisk, stampOf, statOrNothing } from './path-target.ts';
import type { TargetOptions } from './target.ts';

type Chunk = string | Uint8Array;
type Many<T> = Iterable<T> | AsyncIterable<T>;

const BATCH_LENGTH = 65_536;

function isMany(value: unknown): value is Many<unknown> {
  return typeof value === 'object' && value !== null && (Symbol.iterator in value || Symbol.asyncIterator in value);
}

async function* joinLines(lines: Many<string>): AsyncGenerator<string> {
  let batch = '';
  for await (const line of lines) {
    if (typeof line !== 'string') throw new TypeError(`a line must be a string, not ${inspect(line)}`);
    batch += `${line}\n`;
    if (batch.length < BATCH_LENGTH) continue;
    yield batch;
    batch = '';
  }
  yield batch;
}

export class FileTarget extends PathTarget {
  exists(): boolean {
    const stats = statOrNothing(this.path);
    if (stats?.isDirectory()) throw new MrError('MR_TARGET', `${this.path} is a directory. Use directory() for it.`);
    return stats !== undefined;
  }

  stamp(): string | undefined {
    return stampOf(this.path);
  }

  remove(): void {
    fs.rmSync(this.path, { force: true });
  }

  files(): string[] {
    return [this.path];
  }

  bytes(): Promise<Buffer> {
    return fs.promises.readFile(this.path);
  }

  async json<T = unknown>(): Promise<T> {
    return JSON.parse(await this.text()) as T;
  }

  /** Writes text, bytes, or a stream or other iterable of them. The file appears whole or not at all. */
  write(content: Chunk | Many<Chunk>): Promise<void> {
    return this.stage(async (temporary) => {
      if (typeof content === 'string' || content instanceof Uint8Array) fs.writeFileSync(temporary, content);
      else if (isMany(content)) await pipeline(Readable.from(content), fs.createWriteStream(temporary));
      else throw new TypeError(`write takes text, bytes or an iterable of them, not ${inspect(content, { depth: 0 })}`);
    });
  }

  /** As `write`, ending each line. */
  writeLines(lines: Many<string>): Promise<void> {
    return this.write(joinLines(typeof lines === 'string' ? [lines] : lines));
  }

  protected async commit(temporary: string): Promise<void> {
    if (fs.statSync(temporary).isDirectory()) {
      throw new MrError('MR_TARGET', `${this.path} was written as a directory. Use directory() for it.`);
    }
    await flushToDisk(temporary);
    fs.renameSync(temporary, this.path);
  }
}

/** A local file. A relative path starts from the working directory. */
export function file(location: string | URL, options?: TargetOptions): FileTarget {
  return new FileTarget(location, options);
}
