// A file of JSON values, one a line, each after its checksum.
import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { appendBytes } from '../../fs/files.ts';

function seal(json: string): string {
  return `${crc32(json)} ${json}`;
}

function lineOf(value: unknown): string {
  return `${seal(JSON.stringify(value))}\n`;
}

/** The values before the first that is damaged or was cut off by a crash. */
export function readJournal(file: string): unknown[] {
  const values: unknown[] = [];
  for (const line of fs.existsSync(file) ? fs.readFileSync(file, 'utf8').split('\n') : []) {
    const json = line.slice(line.indexOf(' ') + 1);
    if (line !== seal(json)) break;
    values.push(JSON.parse(json));
  }
  return values;
}

export function appendToJournal(file: string, value: unknown): void {
  appendBytes(file, lineOf(value));
}

/** A crash leaves either the old content or the new. */
export function writeJournal(file: string, values: readonly unknown[]): void {
  fs.rmSync(`${file}.new`, { force: true });
  appendBytes(`${file}.new`, values.map(lineOf).join(''));
  fs.renameSync(`${file}.new`, file);
}
