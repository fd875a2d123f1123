import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { type CodecName, codecOfName, isCodecName, sniffCompression } from './codecs/codecs.ts';
import { LF } from '../bytes/lines.ts';
import { MrError, errorCode, errorMessage } from '../base/errors.ts';

const SAMPLE_BYTES = 1024;
/** A file whose first line is longer than this, or whose lines end in CR, is read by one task. */
const MAX_FIRST_LINE_BYTES = 2 ** 20;

/** A file as it was when the job was planned. What is appended later is not read. */
export interface InputFile {
  /** Absolute. */
  readonly path: string;
  /** As the user would write it. */
  readonly name: string;
  /** What commands are told, if not its `file:` URI. */
  readonly uri?: string;
  readonly size: number;
  readonly inode: number;
  readonly modifiedMs: number;
  /** Of its first and last bytes: tells a file that grew from one that was rewritten. */
  readonly checksum: number;
  readonly codec: CodecName | undefined;
  /** Its lines end in LF, and any of them can be reached without reading from the start. */
  readonly splittable: boolean;
}

/** The records that start in (start, start + length], and the first one if `start` is 0. */
export interface FileSplit {
  readonly file: InputFile;
  readonly start: number;
  readonly length: number;
}

export function unreadable(name: string, error: unknown): MrError {
  const reasons: Record<string, string> = { ENOENT: 'does not exist', EACCES: 'cannot be read: permission denied' };
  const reason = reasons[errorCode(error) ?? ''] ?? `cannot be read: ${errorMessage(error)}`;
  return new MrError('MR_INPUT', `the input ${name} ${reason}.`, { cause: error });
}

function readBytes(descriptor: number, position: number, length: number): Buffer {
  const bytes = Buffer.allocUnsafe(length);
  return bytes.subarray(0, fs.readSync(descriptor, bytes, 0, length, position));
}

function sample(descriptor: number, size: number): { head: Buffer; checksum: number } {
  const head = readBytes(descriptor, 0, Math.min(size, SAMPLE_BYTES));
  const tail = size > SAMPLE_BYTES ? readBytes(descriptor, size - SAMPLE_BYTES, SAMPLE_BYTES) : head;
  return { head, checksum: crc32(tail, crc32(head)) };
}

function codecOf(name: string, head: Buffer): CodecName | undefined {
  const format = sniffCompression(head) ?? codecOfName(name);
  if (format === undefined || isCodecName(format)) return format;
  throw new MrError(
    'MR_INPUT',
    `the input ${name} is compressed with ${format}, which mr cannot read. Unpack it first.`,
  );
}

function open(path: string, name: string): number {
  try {
    return fs.openSync(path, 'r');
  } catch (error) {
    throw unreadable(name, error);
  }
}

/** `path` must be a regular file. */
export function probeFile(path: string, name: string): InputFile {
  const descriptor = open(path, name);
  try {
    const { size, ino: inode, mtimeMs: modifiedMs } = fs.fstatSync(descriptor);
    const { head, checksum } = sample(descriptor, size);
    const codec = codecOf(name, head);
    const hasLineFeed = (): boolean =>
      head.includes(LF) || readBytes(descriptor, 0, Math.min(size, MAX_FIRST_LINE_BYTES)).includes(LF);
    return { path, name, size, inode, modifiedMs, checksum, codec, splittable: !codec && hasLineFeed() };
  } finally {
    fs.closeSync(descriptor);
  }
}

export function changedInput({ name }: InputFile, change: string): MrError {
  return new MrError(
    'MR_INPUT_CHANGED',
    `the input ${name} ${change} during the job. Run it again on a copy that stays.`,
  );
}

/** Opens the file, which may have grown but must otherwise be as planned. */
export function openUnchanged(file: InputFile): number {
  if (!fs.existsSync(file.path)) throw changedInput(file, 'was removed');
  const descriptor = open(file.path, file.name);
  const { size, ino, mtimeMs } = fs.fstatSync(descriptor);
  const isIntact =
    size === file.size ? mtimeMs === file.modifiedMs : sample(descriptor, file.size).checksum === file.checksum;
  if (ino === file.inode && size >= file.size && isIntact) return descriptor;
  fs.closeSync(descriptor);
  throw changedInput(file, ino === file.inode && size < file.size ? 'shrank' : 'was replaced or rewritten');
}

export function checkUnchanged(file: InputFile): void {
  const now = fs.statSync(file.path, { throwIfNoEntry: false });
  const isUntouched = now?.ino === file.inode && now.size === file.size && now.mtimeMs === file.modifiedMs;
  if (!isUntouched) fs.closeSync(openUnchanged(file));
}
