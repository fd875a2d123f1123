import { CURSOR_BYTES } from './constants';
import { compareBytes, continues, prefixOf, sameBytes } from './bytes';
import { Entry, entryAt } from './entry';
import { groupLength } from './partition';
import { unpackRecord } from './run-format';

/** A place in one run. Its current record is the Entry that follows it. */
@unmanaged
export class Cursor {
  prefix: u64;
  at: usize;
  end: usize;
}

/** Above every real prefix. */
const EXHAUSTED: u64 = u64.MAX_VALUE;

/** A tournament tree: node 0 holds the winning cursor, and each other the loser of its match. */
@unmanaged
export class Tournament {
  cursors: usize;
  tree: usize;
  size: u32;
  /** One more than the cursor whose block has run out, or 0. */
  starved: u32;
}

function cursorAt(cursors: usize, index: u32): Cursor {
  return changetype<Cursor>(cursors + index * CURSOR_BYTES);
}

function currentOf(cursor: Cursor): Entry {
  return changetype<Entry>(changetype<usize>(cursor) + offsetof<Cursor>());
}

function advance(cursor: Cursor): void {
  const entry = currentOf(cursor);
  cursor.at = unpackRecord(cursor.at, entry);
  cursor.prefix = prefixOf(entry.key, entry.keyLength);
}

/** Equal keys go to the earlier run, which keeps values in input order. */
function winsTie(cursors: usize, a: u32, b: u32): bool {
  const left = currentOf(cursorAt(cursors, a));
  const right = currentOf(cursorAt(cursors, b));
  if (!continues(cursorAt(cursors, a).prefix)) return a < b;
  const order = compareBytes(left.key, left.keyLength, right.key, right.keyLength);
  return order < 0 || (order === 0 && a < b);
}

function beats(cursors: usize, a: u32, b: u32): bool {
  const left = cursorAt(cursors, a).prefix;
  const right = cursorAt(cursors, b).prefix;
  return left === right ? winsTie(cursors, a, b) : left < right;
}

function playSubtree(tournament: Tournament, node: u32): u32 {
  if (node >= tournament.size) return node - tournament.size;
  const left = playSubtree(tournament, node << 1);
  const right = playSubtree(tournament, (node << 1) + 1);
  const leftWins = beats(tournament.cursors, left, right);
  store<u32>(tournament.tree + (node << 2), leftWins ? right : left);
  return leftWins ? left : right;
}

/** Replays the matches of the last winner, whose record has changed, and returns the new winner. */
function replay(cursors: usize, tree: usize, size: u32, winner: u32): u32 {
  for (let node = (winner + size) >> 1; node > 0; node >>= 1) {
    const rival = load<u32>(tree + (node << 2));
    // A mask, not a branch: the outcome is as good as random.
    const swap = (rival ^ winner) & -(<u32>beats(cursors, rival, winner));
    store<u32>(tree + (node << 2), rival ^ swap);
    winner ^= swap;
  }
  return winner;
}

/** Gives a cursor the block [at, end). An empty one ends its run. */
export function feedCursor(tournament: Tournament, index: u32, at: usize, end: usize): void {
  const cursor = cursorAt(tournament.cursors, index);
  cursor.at = at;
  cursor.end = end;
  if (at < end) advance(cursor);
  else cursor.prefix = EXHAUSTED;
  if (tournament.starved === 0) return;
  tournament.starved = 0;
  store<u32>(tournament.tree, replay(tournament.cursors, tournament.tree, tournament.size, index));
}

export function startTournament(tournament: Tournament): void {
  store<u32>(tournament.tree, playSubtree(tournament, 1));
}

/** Lists the next records in order, stopping after the last of any block, since the entries point into the blocks. */
export function mergeRecords(tournament: Tournament, entries: usize, capacity: u32): u32 {
  const cursors = tournament.cursors;
  const tree = tournament.tree;
  const size = tournament.size;
  let winner = load<u32>(tree);
  let count: u32 = 0;
  while (count < capacity) {
    const cursor = cursorAt(cursors, winner);
    if (cursor.prefix === EXHAUSTED) break;
    const entry = entryAt(entries, count++);
    v128.store(changetype<usize>(entry), v128.load(changetype<usize>(currentOf(cursor))));
    entry.repeat = currentOf(cursor).repeat;
    entry.tag = 0;
    if (cursor.at === cursor.end) {
      tournament.starved = winner + 1;
      break;
    }
    advance(cursor);
    winner = replay(cursors, tree, size, winner);
  }
  store<u32>(tree, winner);
  return count;
}

/** Tags each entry with whether it starts a group, and counts those that do. `group` is the one before, if `length` >= 0. */
export function markGroups(entries: usize, count: u32, layout: u32, group: usize, length: i32): u32 {
  let groups: u32 = 0;
  for (let i: u32 = 0; i < count; i++) {
    const entry = entryAt(entries, i);
    const nextLength = <i32>groupLength(entry.key, entry.keyLength, layout);
    entry.tag = <u32>(nextLength !== length || !sameBytes(entry.key, group, length));
    groups += entry.tag;
    group = entry.key;
    length = nextLength;
  }
  return groups;
}
