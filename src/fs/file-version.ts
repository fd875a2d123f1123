/** A file as it was at some moment. `--resume` stores these fields. */
export interface FileVersion {
  readonly size: number;
  readonly inode: number;
  readonly modifiedMs: number;
  /** Of its first and last bytes: tells a file that grew from one that was rewritten. */
  readonly checksum: number;
}

export interface PinnedFile {
  readonly version: FileVersion;
  /** Its first kilobyte. */
  readonly head: Buffer;
}

export class FileChangedError extends Error {
  readonly location: string;
  readonly change: 'was removed' | 'shrank' | 'was replaced or rewritten';

  constructor(location: string, change: FileChangedError['change']) {
    super(`${location} ${change}`);
    this.location = location;
    this.change = change;
  }
}
