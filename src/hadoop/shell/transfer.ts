// -put, -get, -cp, -mv, -getmerge and their kin.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import { pipeline } from 'node:stream/promises';
import { MrError } from '../../base/errors.ts';
import { type Namespace, type Place, childOf, isLocal, isWithin, realPath, statOf, uriOf } from '../fs/places.ts';
import { isGlob } from '../fs/glob.ts';
import {
  EXISTS,
  IS_DIRECTORY,
  type Item,
  NOT_DIRECTORY,
  NOT_FOUND,
  type Session,
  type ShellCommand,
  itemAt,
  itemsIn,
  pathError,
} from './session.ts';

interface Destination extends Place {
  readonly stats: fs.Stats | undefined;
  /** It was written with a final `/`, `.` or `..`. */
  readonly namesDirectory: boolean;
}

function destination(session: Session, operand: string, files: Namespace): Destination {
  let place = session.place(operand, files);
  if (!files.plainPathsAreLocal && isGlob(operand)) {
    const matches = session.matches(operand, files);
    if (matches.length !== 1) throw pathError(place, matches.length === 0 ? NOT_FOUND : 'Too many matches');
    place = matches[0]!;
  }
  const stats = statOf(place.local);
  return { ...place, shown: stats ? place.shown : operand, stats, namesDirectory: /(^|\/)\.{0,2}$/.test(operand) };
}

function checkDestination(session: Session, to: Destination, sources: number): void {
  if (sources > 1) {
    if (!to.stats?.isDirectory()) throw pathError(to, to.stats ? NOT_DIRECTORY : NOT_FOUND);
  } else if (to.stats) {
    if (!to.stats.isDirectory() && !session.has('f')) throw pathError(to, EXISTS);
  } else if (to.namesDirectory || !statOf(path.dirname(to.local))) {
    throw pathError(to, `${NOT_FOUND}: \`${isLocal(to) ? `file://${to.path}` : uriOf(to)}'`);
  }
}

function targetFor(name: string, to: Destination): Place {
  return to.stats?.isDirectory() || to.namesDirectory ? childOf(to, name) : to;
}

function pairError(from: Place, to: Place, reason: string): MrError {
  return pathError({ shown: `${from.shown}' to \`${to.shown}` }, reason);
}

function checkNotIntoItself(from: Item, target: Place): void {
  const [source, copy] = [realPath(from.local), realPath(target.local)];
  if (source === copy) throw pairError(from, target, 'are identical');
  if (isWithin(source, copy)) throw pairError(from, target, 'is a subdirectory of itself');
}

/** The file appears whole or not at all. Its temporary name is hidden, so that no job takes it for input. */
async function replaceFile(target: Place, write: (temporary: string) => Promise<void>): Promise<void> {
  const directory = path.dirname(target.local);
  fs.mkdirSync(directory, { recursive: true });
  const temporary = path.join(directory, `.${randomUUID()}._COPYING_`);
  try {
    await write(temporary);
    fs.renameSync(temporary, target.local);
  } finally {
    fs.rmSync(temporary, { force: true });
  }
}

function checkWritable(session: Session, target: Place): void {
  const existing = statOf(target.local);
  if (!existing) return;
  if (!session.has('f') || existing.isDirectory()) throw pathError(target, EXISTS);
  session.files.assertRemovable(target);
}

async function copy(session: Session, from: Item, target: Place): Promise<void> {
  if (from.stats.isDirectory()) {
    if (statOf(target.local)?.isDirectory() === false) throw pathError(target, NOT_DIRECTORY);
    fs.mkdirSync(target.local, { recursive: true });
    await session.each(itemsIn(from), (child) => copy(session, child, childOf(target, path.basename(child.local))));
  } else {
    checkWritable(session, target);
    await replaceFile(target, (temporary) =>
      pipeline(fs.createReadStream(from.local, { highWaterMark: 1 << 20 }), fs.createWriteStream(temporary)),
    );
  }
  if ([...session.options.keys()].some((option) => option.startsWith('p'))) {
    fs.chmodSync(target.local, from.stats.mode & 0o1777);
    fs.utimesSync(target.local, from.stats.atime, from.stats.mtime);
  }
}

/** Runs `action` on each source and the place that it is to take. */
async function transfer(
  session: Session,
  sources: Item[],
  to: Destination,
  action: (session: Session, from: Item, target: Place) => Promise<void> | void,
): Promise<void> {
  checkDestination(session, to, sources.length);
  await session.each(sources, (from) => {
    const target = targetFor(path.basename(from.local), to);
    if (from.stats.isDirectory()) checkNotIntoItself(from, target);
    return action(session, from, target);
  });
}

const lastOf = (operands: string[]): string => (operands.length > 1 ? operands.pop()! : '.');

async function upload(session: Session, operands: string[], action: typeof copy): Promise<void> {
  const to = destination(session, lastOf(operands), session.files);
  if (operands.length > 1 || operands[0] !== '-') {
    return transfer(session, session.expand(operands, session.files.localSide), to, action);
  }
  const target = targetFor('-', to);
  checkWritable(session, target);
  await replaceFile(target, (temporary) => pipeline(process.stdin, fs.createWriteStream(temporary)));
}

const THREADS = '[-t <thread count>] [-q <thread pool queue size>]';

export const put: ShellCommand = {
  usage: `[-f] [-p] [-l] [-d] ${THREADS} <localsrc> ... <dst>`,
  options: ['f', 'p', 'l', 'd', 't=', 'q='],
  operands: [1],
  run: (session, operands) => upload(session, operands, copy),
};

export const moveFromLocal: ShellCommand = {
  usage: '[-f] [-p] [-l] [-d] <localsrc> ... <dst>',
  options: ['f', 'p', 'l', 'd'],
  operands: [1],
  run: (session, operands) =>
    upload(session, operands, async (_, from, target) => {
      if (statOf(target.local)?.isDirectory()) throw pathError(target, EXISTS);
      checkNotIntoItself(from, target);
      session.files.assertRemovable(from);
      await copy(session, from, target);
      if (!session.failed) fs.rmSync(from.local, { recursive: true });
    }),
};

export const get: ShellCommand = {
  usage: `[-f] [-p] [-crc] [-ignoreCrc] ${THREADS} <src> ... <localdst>`,
  options: ['f', 'p', 'crc', 'ignoreCrc', 't=', 'q='],
  operands: [1],
  async run(session, operands) {
    const to = destination(session, lastOf(operands), session.files.localSide);
    await transfer(session, session.expand(operands), to, copy);
  },
};

export const cp: ShellCommand = {
  usage: `[-f] [-p | -p[topax]] [-d] ${THREADS} <src> ... <dst>`,
  options: ['f', 'p[topax]*', 'd', 't=', 'q='],
  operands: [2],
  async run(session, operands) {
    const to = destination(session, operands.pop()!, session.files);
    await transfer(session, session.expand(operands), to, copy);
  },
};

function move(session: Session, from: Item, target: Place): void {
  if (isLocal(from) !== isLocal(target)) throw pathError(from, 'Does not match target filesystem');
  if (statOf(target.local)) throw pathError(target, EXISTS);
  session.files.assertRemovable(from);
  fs.renameSync(from.local, target.local);
}

export const mv: ShellCommand = {
  usage: '<src> ... <dst>',
  operands: [2],
  async run(session, operands) {
    const to = destination(session, operands.pop()!, session.files);
    await transfer(session, session.expand(operands), to, move);
  },
};

export const getmerge: ShellCommand = {
  usage: '[-nl] [-skip-empty-file] <src> <localdst>',
  options: ['nl', 'skip-empty-file'],
  operands: [2],
  async run(session, operands) {
    const target = session.place(operands.pop()!, session.files.localSide);
    if (statOf(target.local)?.isDirectory()) throw pathError(target, IS_DIRECTORY);
    const sources = session.expand(operands).flatMap((item) => (item.stats.isDirectory() ? itemsIn(item) : [item]));
    if (session.failed) return;
    async function* merged(): AsyncGenerator<Buffer | string> {
      for (const { local, stats } of sources) {
        if (stats.isDirectory() || (stats.size === 0 && session.has('skip-empty-file'))) continue;
        yield* fs.createReadStream(local, { highWaterMark: 1 << 20 });
        if (session.has('nl')) yield '\n';
      }
    }
    // Launchers merge to /dev/stdout, which must not be replaced.
    if (target.local === '/dev/stdout') for await (const chunk of merged()) await session.write(chunk);
    else if (statOf(target.local)?.isFile() === false) await pipeline(merged, fs.createWriteStream(target.local));
    else await replaceFile(target, (temporary) => pipeline(merged, fs.createWriteStream(temporary)));
  },
};

export const appendToFile: ShellCommand = {
  usage: '[-n] <localsrc> ... <dst>',
  options: ['n'],
  operands: [2],
  async run(session, operands) {
    const target = session.place(operands.pop()!);
    if (itemAt(target)?.stats.isDirectory()) throw pathError(target, IS_DIRECTORY);
    if (session.files.leadsOutside(target)) throw pathError(target, 'Permission denied: a link leads out of the root');
    fs.mkdirSync(path.dirname(target.local), { recursive: true });
    const append = (source: NodeJS.ReadableStream): Promise<void> =>
      pipeline(source, fs.createWriteStream(target.local, { flags: 'a' }));
    if (operands.length === 1 && operands[0] === '-') return append(process.stdin);
    await session.each(session.expand(operands, session.files.localSide), (from) => {
      checkNotIntoItself(from, target);
      return append(fs.createReadStream(from.local));
    });
  },
};
