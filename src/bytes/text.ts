/** Up to this length a loop beats a native call, and V8 joins strings by copying, not by linking. */
const SHORT_TEXT = 12;

/** Decodes bytes that are known to be UTF-8. */
export function readText(bytes: Buffer, start: number, end: number): string {
  if (end - start > SHORT_TEXT) return bytes.toString(undefined, start, end);
  let text = '';
  let seen = 0;
  let at = start;
  for (; at + 4 <= end; at += 4) {
    seen |= bytes[at]! | bytes[at + 1]! | bytes[at + 2]! | bytes[at + 3]!;
    text += String.fromCharCode(bytes[at]!, bytes[at + 1]!, bytes[at + 2]!, bytes[at + 3]!);
  }
  for (; at < end; at++) {
    seen |= bytes[at]!;
    text += String.fromCharCode(bytes[at]!);
  }
  return seen < 0x80 ? text : bytes.toString(undefined, start, end);
}
