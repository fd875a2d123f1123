/** src/kernels/key-tags.ts describes the encoding. */
export type Key = string | number | bigint | boolean | null | Date | Uint8Array | readonly Key[];

export const MAX_KEY_DEPTH = 32;
