// Pieces become parts. The copying is done by the system's threads, not by the calling one.
import fs from 'node:fs';
import type { FileHandle } from 'node:fs/promises';
import path from 'node:path';
import type { CodecName } from '../../formats/codecs/codecs.ts';
import { explainFullDisk, syncToDisk } from '../../fs/files.ts';
import { writeBehind } from '../../fs/write-behind.ts';
import { MrError, errorCode } from '../../base/errors.ts';
import { DamagedRunError } from '../../shuffle/block.ts';
import { inParallel } from '../../base/in-parallel.ts';
import type { Piece } from '../tasks/protocol.ts';
import { compressedPieces, writeCompressedPart } from './compressed-part.ts';

const COPY_BYTES = 2 ** 20;
const PARALLEL_FILES = 8;
const STRETCH_BYTES = 16 * COPY_BYTES;
const PARALLEL_COPIES = 3;

export interface Part {
  readonly name: string;
  readonly pieces: readonly Piece[];
  readonly codec?: CodecName;
}

/** Gives `write` the bytes [from, to) of a piece in chunks, each valid until its promise settles. */
export async function readPiece(
  piece: Piece,
  write: (chunk: Buffer, offset: number) => Promise<unknown>,
  from: number = 0,
  to: number = piece.bytes,
): Promise<void> {
  const source = await fs.promises.open(piece.path, 'r');
  const buffer = Buffer.allocUnsafe(Math.min(COPY_BYTES, to - from));
  try {
    for (let offset = from; offset < to;) {
      const { bytesRead } = await source.read(buffer, 0, Math.min(to - offset, buffer.length), offset);
      if (bytesRead === 0) throw new DamagedRunError(piece.path, 'is cut off');
      await write(buffer.subarray(0, bytesRead), offset);
      offset += bytesRead;
    }
  } finally {
    await source.close();
  }
}

/** Bytes [from, to) of a piece that starts at `start` in its part. */
interface Stretch {
  readonly piece: Piece;
  readonly start: number;
  readonly from: number;
  readonly to: number;
}

/** All but the first piece, cut so that several threads can copy one. */
function stretchesOf([first, ...others]: readonly Piece[]): Stretch[] {
  const stretches: Stretch[] = [];
  let start = first?.bytes ?? 0;
  for (const piece of others) {
    for (let from = 0; from < piece.bytes; from += STRETCH_BYTES) {
      stretches.push({ piece, start, from, to: Math.min(piece.bytes, from + STRETCH_BYTES) });
    }
    start += piece.bytes;
  }
  return stretches;
}

function copyStretch({ piece, start, from, to }: Stretch, target: FileHandle, signal: AbortSignal): Promise<void> {
  const write = async (chunk: Buffer, offset: number): Promise<void> => {
    signal.throwIfAborted();
    for (let done = 0; done < chunk.length;) {
      done += (await target.write(chunk, done, chunk.length - done, start + offset + done)).bytesWritten;
    }
  };
  return readPiece(piece, write, from, to);
}

/** Starts a part with a piece that stays as it is. */
async function keepPiece(piece: Piece, file: string, isWholePart: boolean): Promise<void> {
  const copy = (): Promise<void> => fs.promises.copyFile(piece.path, file, fs.constants.COPYFILE_FICLONE);
  await (isWholePart ? fs.promises.link(piece.path, file).catch(copy) : copy());
}

async function assemblePart(file: string, pieces: readonly Piece[], keep: boolean, signal: AbortSignal): Promise<void> {
  const [first] = pieces;
  signal.throwIfAborted();
  if (first) await (keep ? keepPiece(first, file, pieces.length === 1) : fs.promises.rename(first.path, file));
  const target = await fs.promises.open(file, first ? 'r+' : 'w');
  const stretches = stretchesOf(pieces);
  const copyAll = (): Promise<void> =>
    inParallel(stretches, PARALLEL_COPIES, (stretch) => copyStretch(stretch, target, signal));
  try {
    if (stretches.length > 0) await writeBehind(file, copyAll);
    await target.sync();
  } finally {
    await target.close();
  }
}

async function addSideFiles(from: string, dir: string): Promise<void> {
  try {
    await fs.promises.cp(from, dir, { recursive: true, force: false, errorOnExist: true });
  } catch (error) {
    if (errorCode(error) !== 'ERR_FS_CP_EEXIST') throw error;
    const name = path.relative(dir, (error as { path: string }).path);
    throw new MrError('MR_OUTPUT', `two tasks wrote the output file ${name}. Put $mapreduce_task_id in its name.`);
  }
  for (const entry of fs.readdirSync(from, { recursive: true, withFileTypes: true })) {
    if (!entry.isSymbolicLink()) await syncToDisk(path.join(dir, path.relative(from, entry.parentPath), entry.name));
  }
}

/** Makes `dir` a whole output, safe on the disk. With `keep` the pieces stay, for a run that resumes this one. */
export async function assembleOutput(
  dir: string,
  parts: readonly Part[],
  sideFiles: readonly string[],
  keep: boolean,
  signal: AbortSignal,
): Promise<void> {
  try {
    fs.mkdirSync(dir);
    await inParallel(parts, PARALLEL_FILES, ({ name, pieces, codec }) =>
      codec
        ? writeCompressedPart(path.join(dir, name), compressedPieces(pieces, codec, signal))
        : assemblePart(path.join(dir, name), pieces, keep, signal),
    );
    for (const from of sideFiles) await addSideFiles(from, dir);
    fs.writeFileSync(path.join(dir, '_SUCCESS'), '');
    await syncToDisk(dir);
  } catch (error) {
    throw explainFullDisk(error, dir);
  }
}
