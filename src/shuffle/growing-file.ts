import fs from 'node:fs';
import { appendBytes } from '../fs/files.ts';
import { DamagedRunError } from './block.ts';

/** A new scratch file. Appending would quietly go on after it was removed or cut, so its size is checked at the end. */
export class GrowingFile {
  readonly path: string;
  bytes = 0;

  constructor(path: string) {
    this.path = path;
  }

  append(bytes: Uint8Array): void {
    appendBytes(this.path, bytes);
    this.bytes += bytes.length;
  }

  /** Appends the last bytes. */
  end(bytes: Uint8Array): void {
    this.append(bytes);
    if (fs.statSync(this.path, { throwIfNoEntry: false })?.size !== this.bytes)
      throw new DamagedRunError(this.path, 'lost bytes while it was written');
  }
}
