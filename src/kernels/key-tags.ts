// A typed key is encoded so that byte order is key order, and no encoding is a prefix of another:
//
//   null, false, true   the tag alone
//   number, bigint      tag, the greatest double not above it, then the length and bytes of what that leaves over
//   date                tag, a double
//   string, bytes       tag, the bytes with 0 as 1 1 and 1 as 1 2, END
//   tuple               tag, its elements, END
//
// Doubles are big-endian with the sign bit flipped, or all bits if negative. Descending order inverts every byte.

export const END = 0;
export const ESCAPE = 1;
export const TAG_NULL = 1;
export const TAG_FALSE = 2;
export const TAG_TRUE = 3;
export const TAG_NUMBER = 4;
export const TAG_DATE = 5;
export const TAG_STRING = 6;
export const TAG_BYTES = 7;
export const TAG_TUPLE = 8;
