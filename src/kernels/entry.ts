import { ENTRY_WORDS } from './constants';

/** One record of a batch: where its key and value lie. */
@unmanaged
export class Entry {
  key: usize;
  keyLength: u32;
  value: usize;
  valueLength: u32;
  /** How many times the record stands in a row. */
  repeat: u32;
  /** The partition on the way into a run; whether a group starts here on the way out. */
  tag: u32;
  hash: u32;
  /** The key's number in a fold table. */
  slot: u32;
}

export function entryAt(entries: usize, index: u32): Entry {
  return changetype<Entry>(entries + <usize>index * (4 * ENTRY_WORDS));
}

export function countRecords(entries: usize, count: u32): f64 {
  let total: u64 = 0;
  for (let i: u32 = 0; i < count; i++) total += entryAt(entries, i).repeat;
  return <f64>total;
}

let position: usize = 0;

/** The second result of kernels that return a count: the address at which the last of them stopped. */
export function stoppedAt(): usize {
  return position;
}

export function stopAt(address: usize): void {
  position = address;
}
