import { errorMessage } from '../../base/errors.ts';
import { type Fault, NO_RECORD, type RecordParser } from '../lines/record-parser.ts';

const SAFE_DIGITS = 15;
const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*/g;
const BLANK = /^[\s\cZ]*$/;
const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/^\s*(\[\s*\{|[[{]\s*$)/, "Each line must be a whole value: `jq -c .` makes it so, and `jq -c '.[]'` of an array"],
  [/^\s*(\/\/|#|```)/, 'JSON has no comments. Remove the line, or set it aside with --skip-bad-records'],
  [/[:,[] ?(NaN|-?Infinity)[,\]}]/, 'JSON has no NaN or Infinity. Have null written in their place'],
  [/, ?(?:[\]}]|$)/, 'JSON allows no comma after the last item'],
];

function isDigit(code: number): boolean {
  return code >= 0x30 && code <= 0x39;
}

/** Whether a run of digits that could be an integer beyond 2^53 lies in text[start, end). Looks at every 16th character. */
function hasLongInteger(text: string, start: number, end: number): boolean {
  for (let at = start + SAFE_DIGITS; at < end; at += SAFE_DIGITS + 1) {
    if (!isDigit(text.charCodeAt(at))) continue;
    let from = at;
    while (from > start && isDigit(text.charCodeAt(from - 1))) from--;
    while (at < end && isDigit(text.charCodeAt(at))) at++;
    if (at - from > SAFE_DIGITS && text[from - 1] !== '.' && text[from - 1] !== '"') return true;
  }
  return false;
}

/** `line` must be valid JSON. Its large integers pass through JSON.parse as strings with a mark that no other has. */
function parseWithBigints(line: string, parsed: unknown): unknown {
  const mark = `${Math.random()}n`;
  const marked = line.replace(STRING_OR_NUMBER, (token) =>
    /^-?\d+$/.test(token) && !Number.isSafeInteger(Number(token)) ? `"${mark}${token}"` : token,
  );
  if (marked === line) return parsed;
  return JSON.parse(marked, (_, value: unknown) =>
    typeof value === 'string' && value.startsWith(mark) ? BigInt(value.slice(mark.length)) : value,
  );
}

/** A JSON value on each line. Integers that a number would round become bigints. */
export class JsonLines implements RecordParser {
  fault: Fault | undefined;

  parse(text: string, start: number, end: number): unknown {
    if (start === end) return NO_RECORD;
    const line = text.slice(start, end);
    try {
      const value: unknown = JSON.parse(line);
      return hasLongInteger(text, start, end) ? parseWithBigints(line, value) : value;
    } catch (error) {
      if (BLANK.test(line)) return NO_RECORD;
      // Files that were joined with `cat` keep their byte order marks.
      if (/^\uFEFF[^\uFEFF]/.test(line)) return this.parse(text, start + 1, end);
      const advice = ADVICE.find(([pattern]) => pattern.test(line))?.[1];
      this.fault = { reason: `is not valid JSON (${errorMessage(error)})`, advice };
      return NO_RECORD;
    }
  }
}
