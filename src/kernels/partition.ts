import { KEYS_SUFFIXED, KEYS_TYPED } from './constants';
import { TAG_STRING } from './key-tags';
import { hashBytes } from './bytes';

export function groupLength(key: usize, length: u32, layout: u32): u32 {
  return layout & KEYS_SUFFIXED ? load<u32>(key + length - 4) : length;
}

/** Hadoop's hash of a Text. */
function hashText(key: usize, length: u32): u32 {
  let hash: i32 = 1;
  for (let i: u32 = 0; i < length; i++) hash = 31 * hash + load<i8>(key + i);
  return hash;
}

/** The same for the text of an encoded string, whose bytes are XORed with `flip`. */
function hashEncodedText(at: usize, flip: u8): u32 {
  let hash: i32 = 1;
  while (true) {
    let byte = load<u8>(at++) ^ flip;
    if (byte === 0) return hash;
    if (byte === 1) byte = (load<u8>(at++) ^ flip) - 1;
    hash = 31 * hash + <i8>byte;
  }
}

function hashTyped(key: usize, length: u32): u32 {
  const tag = load<u8>(key);
  if (tag === TAG_STRING || tag === (TAG_STRING ^ 0xff)) return hashEncodedText(key + 1, tag ^ <u8>TAG_STRING);
  return hashBytes(key, length);
}

export function partitionOf(key: usize, length: u32, layout: u32, partitions: u32): u32 {
  const group = groupLength(key, length, layout);
  const hash = layout & KEYS_TYPED ? hashTyped(key, group) : hashText(key, group);
  return (hash & 0x7fffffff) % partitions;
}
