// Pieces become parts. The copying is done by the system's threads, not by the calling one.
import fs from 'node:fs';
import path from 'node:path';
import type { CodecName } from '../../bytes/codecs.ts';
import { explainFullDisk, syncToDisk } from '../../bytes/files.ts';
import { writeBehind } from '../../bytes/write-behind.ts';
import { MrError, errorCode } from '../../errors.ts';
import { DamagedRunError } from '../../shuffle/block.ts';
import { inParallel } from '../running/in-parallel.ts';
import type { Piece } from '../tasks/protocol.ts';
import { compressedPieces, writeCompressedPart } from './compressed-part.ts';

const COPY_BYTES = 2 ** 20;
const PARALLEL_FILES = 8;
const PARALLEL_PIECES = 3;

export interface Part {
  readonly name: string;
  readonly pieces: readonly Piece[];
  readonly codec?: CodecName;
}

/** Gives `write` the piece in chunks, each valid until its promise settles. */
export async function readPiece(piece: Piece, write: (chunk: Buffer) => Promise<unknown>): Promise<void> {
  const source = await fs.promises.open(piece.path, 'r');
  const buffer = Buffer.allocUnsafe(Math.min(COPY_BYTES, piece.bytes));
  try {
    for (let left = piece.bytes; left > 0;) {
      const { bytesRead } = await source.read(buffer, 0, Math.min(left, buffer.length));
      if (bytesRead === 0) throw new DamagedRunError(piece.path, 'is cut off');
      await write(buffer.subarray(0, bytesRead));
      left -= bytesRead;
    }
  } finally {
    await source.close();
  }
}

/** Starts a part with a piece that stays as it is. */
async function keepPiece(piece: Piece, file: string, isWholePart: boolean): Promise<void> {
  const copy = (): Promise<void> => fs.promises.copyFile(piece.path, file, fs.constants.COPYFILE_FICLONE);
  await (isWholePart ? fs.promises.link(piece.path, file).catch(copy) : copy());
}

async function assemblePart(
  file: string,
  [first, ...others]: readonly Piece[],
  keep: boolean,
  signal: AbortSignal,
): Promise<void> {
  signal.throwIfAborted();
  if (first) await (keep ? keepPiece(first, file, others.length === 0) : fs.promises.rename(first.path, file));
  const target = await fs.promises.open(file, first ? 'r+' : 'w');
  let end = first?.bytes ?? 0;
  const placed = others.map((piece) => ({ piece, start: (end += piece.bytes) - piece.bytes }));
  const copy = ({ piece, start }: (typeof placed)[number]): Promise<void> => {
    let position = start;
    return readPiece(piece, async (chunk) => {
      signal.throwIfAborted();
      const chunkEnd = position + chunk.length;
      while (position < chunkEnd) {
        position += (await target.write(chunk.subarray(position - chunkEnd), 0, undefined, position)).bytesWritten;
      }
    });
  };
  try {
    if (placed.length > 0) await writeBehind(file, () => inParallel(placed, PARALLEL_PIECES, copy));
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
