// What the kernels must know about a shuffle's keys, as flags. Mirrors src/kernels/partition.ts.

/** Encoded as in src/bytes/key-tags.ts. Otherwise a key is a line's own bytes. */
export const KEYS_TYPED = 1;
/** The group's key is followed by something that orders its values, then by its own length as 4 little-endian bytes. */
export const KEYS_SUFFIXED = 2;
/** Each entry's tag holds its partition. Otherwise the group's key is hashed. */
export const KEYS_PLACED = 4;

export interface ShuffleLayout {
  readonly flags: number;
  readonly partitions: number;
}
