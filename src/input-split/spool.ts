import fs from 'node:fs';
import net from 'node:net';
import { type Readable, addAbortSignal } from 'node:stream';
import { appendBytes } from '../fs/files.ts';
import { unreadable } from '../formats/input-file.ts';
import { type ListedInput, STDIN } from './list-inputs.ts';

function openStream({ path, name }: ListedInput): Readable {
  if (path === STDIN) return process.stdin;
  try {
    if (!fs.statSync(path).isFIFO()) return fs.createReadStream(path);
    // A blocking read of a pipe could not be interrupted.
    return new net.Socket({ fd: fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK), writable: false });
  } catch (error) {
    throw unreadable(name, error);
  }
}

/** Copies an input that can be read only once into `file`, so that it can be split and its tasks tried again. */
export async function spool(input: ListedInput, file: string, signal: AbortSignal): Promise<void> {
  appendBytes(file, '');
  for await (const chunk of addAbortSignal(signal, openStream(input))) appendBytes(file, chunk as Buffer);
}
