// A file of JSON values, one a line, each after its checksum.
import fs from 'node:fs';
import { crc32 } from 'node:zlib';
import { appendBytes } from '../../fs/files.ts';
import { replaceFile } from '../../fs/replace-file.ts';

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
export function writeJournal(file: string, values: readonly unknown[]): Promise<void> {
  const write = (temporary: string): void => fs.writeFileSync(temporary, values.map(lineOf).join(''));
  return replaceFile(file, write, { temporary: `${file}.new`, isDurable: false });
}
