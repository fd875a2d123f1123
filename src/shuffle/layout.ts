/** What the kernels must know about a shuffle's keys. */
export interface ShuffleLayout {
  /** A sum of the kernels' `KEYS_` flags. */
  readonly flags: number;
  readonly partitions: number;
}
