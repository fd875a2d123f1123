// Pieces become parts.
import fs from 'node:fs';
import path from 'node:path';
import { MrError, errorCode } from '../../base/errors.ts';
import { inParallel } from '../../base/in-parallel.ts';
import type { CodecName } from '../../formats/codecs/codecs.ts';
import { FileChangedError } from '../../fs/file-version.ts';
import { explainFullDisk } from '../../fs/files.ts';
import { fileSystemOf } from '../../fs/filesystem.ts';
import { DamagedRunError } from '../../fs/growing-file.ts';
import type { Piece } from '../tasks/protocol.ts';
import { contentOf } from './piece-content.ts';

const PARALLEL_FILES = 8;

export interface Part {
  readonly name: string;
  readonly pieces: readonly Piece[];
  readonly codec?: CodecName;
}

async function addSideFiles(from: string, dir: string): Promise<void> {
  try {
    await fs.promises.cp(from, dir, { recursive: true, force: false, errorOnExist: true });
  } catch (error) {
    if (errorCode(error) !== 'ERR_FS_CP_EEXIST') throw error;
    const name = path.relative(dir, (error as { path: string }).path);
    throw new MrError('MR_OUTPUT', `two tasks wrote the output file ${name}. Put $mapreduce_task_id in its name.`);
  }
}

/** Makes `dir` an output that is ready to be published. With `keep` the pieces stay, for a run that resumes this one. */
export async function assembleOutput(
  dir: string,
  parts: readonly Part[],
  sideFiles: readonly string[],
  keep: boolean,
  signal: AbortSignal,
): Promise<void> {
  const fileSystem = fileSystemOf(dir);
  try {
    fs.mkdirSync(dir);
    await inParallel(parts, PARALLEL_FILES, ({ name, pieces, codec }) =>
      codec
        ? fileSystem.create(path.join(dir, name), contentOf(pieces, signal, codec), { isDurable: false })
        : fileSystem.join(path.join(dir, name), pieces, { keep, signal }),
    );
    for (const from of sideFiles) await addSideFiles(from, dir);
  } catch (error) {
    if (error instanceof FileChangedError) throw new DamagedRunError(error.location, 'is cut off');
    const lost = parts
      .flatMap(({ pieces }) => pieces)
      .find((piece) => piece.path === (error as { path?: string }).path);
    if (lost && errorCode(error) === 'ENOENT') throw new DamagedRunError(lost.path, 'is gone');
    throw explainFullDisk(error, dir);
  }
}
