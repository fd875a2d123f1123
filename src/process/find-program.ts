import fs from 'node:fs';
import path from 'node:path';

/** False too for one that cannot be reached, as a shell passes over a directory that it may not enter. */
export function isFile(file: string): boolean {
  return fs.existsSync(file) && fs.statSync(file).isFile();
}

/** Where a shell would find a program. `searchPath` is a value for PATH. */
export function findProgram(name: string, searchPath: string, cwd: string = '.'): string | undefined {
  const candidates = name.includes('/') ? [name] : searchPath.split(':').map((dir) => path.join(dir, name));
  return candidates.map((file) => path.resolve(cwd, file)).find(isFile);
}
