// Where the records that a job skipped end up.
import fs from 'node:fs';
import path from 'node:path';
import { explainSystemError } from '../../fs/files.ts';
import { MrError } from '../../base/errors.ts';
import type { InputFile } from '../../formats/input-file.ts';
import type { Settings } from '../options.ts';
import type { Piece } from '../tasks/protocol.ts';
import { readPiece } from './assemble.ts';
import { realPath } from './output-directory.ts';
import { uniqueName } from '../../base/owner.ts';

/** Its name in the output directory. */
export const REJECTS_NAME = '_rejects.jsonl';

/** Refuses, before any work, a file of the user's choice that could not be written or would destroy something. */
export function checkRejectsFile(file: string, { output, overwrite }: Settings, inputs: readonly InputFile[]): void {
  const refuse = (fault: string): never => {
    throw new MrError('MR_OUTPUT_EXISTS', `the rejects file ${file} ${fault}.`);
  };
  const real = realPath(file);
  if (inputs.some((input) => input.path === real)) refuse('is an input. Choose another');
  if (output !== undefined && `${real}${path.sep}`.startsWith(output + path.sep)) {
    refuse(`is in the output. Leave --rejects out, and the output gets a ${REJECTS_NAME}`);
  }
  if (!fs.statSync(path.dirname(real), { throwIfNoEntry: false })?.isDirectory()) refuse('is in no existing directory');
  const existing = fs.statSync(real, { throwIfNoEntry: false });
  if (existing && !existing.isFile()) refuse('is not a plain file. Choose another');
  if (existing && !overwrite) refuse('already exists. Remove it, choose another, or replace it with --overwrite');
}

/** The file appears whole or not at all. */
export async function writeRejectsFile(file: string, pieces: readonly Piece[]): Promise<void> {
  const real = realPath(file);
  const staged = path.join(path.dirname(real), `.${uniqueName('mr-rejects')}`);
  try {
    const target = await fs.promises.open(staged, 'ax');
    try {
      for (const piece of pieces) await readPiece(piece, (chunk) => target.appendFile(chunk));
      await target.sync();
    } finally {
      await target.close();
    }
    fs.renameSync(staged, real);
  } catch (error) {
    fs.rmSync(staged, { force: true });
    throw explainSystemError(error, file);
  }
}
