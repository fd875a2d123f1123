// Java's regular expressions in terms of JavaScript's. What has no equivalent is an error, never another meaning.
import { errorMessage } from '../../errors.ts';
import { ElError } from './values.ts';

const POSIX_CLASSES = new Map(
  Object.entries({
    Lower: 'a-z',
    Upper: 'A-Z',
    Alpha: 'a-zA-Z',
    Digit: '0-9',
    Alnum: 'a-zA-Z0-9',
    XDigit: '0-9a-fA-F',
    Punct: '!-\\/:-@\\[-`\\{-~',
    Graph: '!-~',
    Print: ' -~',
    Blank: ' \\t',
    Cntrl: '\\x00-\\x1f\\x7f',
    Space: ' \\t-\\r',
  }),
);
const SHORT_CLASSES = new Map(Object.entries({ s: ' \\t-\\r', h: ' \\t\\xa0', v: '\\n-\\r\\x85\\u2028\\u2029' }));
const END_OF_INPUT = '(?![^])';
const END_OF_LAST_LINE = `(?=(?:\\r\\n|[\\r\\n])?${END_OF_INPUT})`;
const OUTSIDE_CLASSES = new Map(
  Object.entries({
    '\\A': '(?<![^])',
    '\\z': END_OF_INPUT,
    '\\Z': END_OF_LAST_LINE,
    '\\R': '(?:\\r\\n|[\\n-\\r\\x85\\u2028\\u2029])',
    '\\S': '[^ \\t-\\r]',
    ']': '\\]',
    '}': '\\}',
  }),
);
const PIECES = /\\Q[^]*?(?:\\E|$)|\\[pP]\{\w+\}|\\[^]|\{\d+(?:,\d*)?\}|&&|[^]/gu;

function quote(text: string): string {
  return text.replaceAll(/[^]/gu, (character) => `\\u{${character.codePointAt(0)!.toString(16)}}`);
}

function translatePiece(piece: string, inClass: boolean): string {
  if (piece.startsWith('\\Q')) return quote(piece.slice(2).replace(/\\E$/, ''));
  if (/^\\[^a-zA-Z0-9]$/u.test(piece)) return quote(piece.slice(1));
  const members = piece.startsWith('\\p{') ? POSIX_CLASSES.get(piece.slice(3, -1)) : undefined;
  const range = members ?? (piece[0] === '\\' ? SHORT_CLASSES.get(piece.slice(1)) : undefined);
  if (range) return inClass ? range : `[${range}]`;
  return inClass ? piece : (OUTSIDE_CLASSES.get(piece) ?? piece);
}

function compile(pattern: string): RegExp {
  const [prefix = '', flags = ''] = /^\(\?([ims]+)\)/.exec(pattern) ?? [];
  let source = '';
  let inClass = false;
  for (const [piece] of pattern.slice(prefix.length).matchAll(PIECES)) {
    if (inClass && (piece === '[' || piece === '&&')) throw new SyntaxError('nested classes are not supported');
    const isFirstMember: boolean = inClass && /(?<!\\)\[\^?$/.test(source);
    if (piece === ']' && isFirstMember) source += '\\]';
    else if (piece === '$' && !inClass && !flags.includes('m')) source += END_OF_LAST_LINE;
    else source += translatePiece(piece, inClass);
    if (piece === '[') inClass = true;
    else if (piece === ']' && !isFirstMember) inClass = false;
  }
  return new RegExp(source, `gu${flags}`);
}

/** In Java a backslash quotes, `$0` is the match, and a group number takes as many digits as name a group. */
function expand(replacement: string, match: RegExpExecArray): string {
  return replacement.replaceAll(
    /\\([^])|\$\{(\w+)\}|\$(\d*)/g,
    (whole: string, quoted?: string, name?: string, digits: string = '') => {
      if (quoted !== undefined) return quoted;
      if (name !== undefined && match.groups && name in match.groups) return match.groups[name] ?? '';
      for (let length = digits.length; length > 0; length--) {
        const group = Number(digits.slice(0, length));
        if (group < match.length) return (match[group] ?? '') + digits.slice(length);
      }
      throw new ElError(`replaceAll: ${whole} names no group`, { hint: 'write \\\\$ for a dollar sign' });
    },
  );
}

export function replaceAll(text: string, pattern: string, replacement: string): string {
  let regex: RegExp;
  try {
    regex = compile(pattern);
  } catch (error) {
    throw new ElError(`replaceAll cannot use the pattern '${pattern}': ${errorMessage(error).split(': ').at(-1)}`);
  }
  let result = '';
  let at = 0;
  for (const match of text.matchAll(regex)) {
    result += text.slice(at, match.index) + expand(replacement, match);
    at = match.index + match[0].length;
  }
  return result + text.slice(at);
}
