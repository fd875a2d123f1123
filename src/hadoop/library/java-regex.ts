// Java's regular expressions in JavaScript's dialect. What cannot be carried over exactly is refused.
import { UsageError, errorMessage } from '../../base/errors.ts';

const SPACE = ' \\t-\\r';
const PUNCTUATION = '!-\\/:-@\\[-`\\{-~';

/** The members of the classes that Java confines to ASCII, or that JavaScript lacks. */
const CLASSES: Readonly<Record<string, string>> = {
  s: SPACE,
  h: ' \\t\\xa0\\u1680\\u180e\\u2000-\\u200a\\u202f\\u205f\\u3000',
  v: '\\n-\\r\\x85\\u2028\\u2029',
  Space: SPACE,
  Blank: ' \\t',
  Lower: 'a-z',
  Upper: 'A-Z',
  Alpha: 'a-zA-Z',
  Digit: '0-9',
  XDigit: '0-9a-fA-F',
  Alnum: 'a-zA-Z0-9',
  Punct: PUNCTUATION,
  Graph: '!-~',
  Print: ' -~',
  Cntrl: '\\x00-\\x1f\\x7f',
  ASCII: '\\x00-\\x7f',
};

const WORD = '[\\p{L}\\p{Nd}_]';
const ESCAPES: Readonly<Record<string, string>> = {
  '\\A': '(?<![^])',
  '\\z': '(?![^])',
  '\\Z': '(?=\\n?(?![^]))',
  '\\b': `(?:(?<=${WORD})(?!${WORD})|(?<!${WORD})(?=${WORD}))`,
  '\\a': '\\x07',
  '\\e': '\\x1b',
};

const literal = (text: string): string =>
  text.replaceAll(/\W/gu, (char) => `\\u{${char.codePointAt(0)!.toString(16)}}`);

function translateEscape(token: string): string {
  if (token.startsWith('\\Q')) return literal(token.slice(2).replace(/\\E$/, ''));
  if (token.startsWith('\\x{')) return token.replace('x', 'u');
  if (/^\\\W/u.test(token)) return literal(token.slice(1));
  const letter = token[1]!;
  const name = /\{(.*)\}/.exec(token)?.[1] ?? token[2] ?? letter.toLowerCase();
  const negated = letter === letter.toUpperCase();
  if (Object.hasOwn(CLASSES, name)) return `[${negated ? '^' : ''}${CLASSES[name]}]`;
  if (letter.toLowerCase() !== 'p') return ESCAPES[token] ?? token;
  const isScript = /^Is[A-Z][a-z]{2,}/.test(name) && !/^Is(Alphabetic|Letter|Lowercase|Uppercase)$/.test(name);
  return `\\${letter}{${name.replace(/^Is/, isScript ? 'Script=' : '')}}`;
}

const TOKEN = /\\Q.*?(?:\\E|$)|\\[pPx]\{[^}]*\}|\\[pP].|\\.|\[\^?\]?|\{\d+(?:,\d*)?\}|&&|./gsu;

function translate(pattern: string, dotAll: boolean): string {
  let depth = 0;
  return pattern.replaceAll(TOKEN, (token: string, at: number) => {
    if (token.startsWith('\\')) return translateEscape(token);
    if (token.startsWith('[')) {
      depth++;
      // The members get brackets of their own, which JavaScript wants on each side of an &&.
      return token.replace(/\]?$/, (first) => `[${literal(first)}`);
    }
    if (depth === 0) {
      if (token === '.' && !dotAll) return '[^\\n\\r\\x85\\u2028\\u2029]';
      return token === ']' || token === '}' ? `\\${token}` : token;
    }
    if (token === '&&') return ']&&[';
    if (token === ']') {
      depth--;
      return ']]';
    }
    const afterClass = /(\[\^?|\\[dswDSW]|[^\\]-.)$/.test(pattern.slice(0, at));
    const isRange = token === '-' && !afterClass && pattern[at + 1] !== ']';
    return isRange ? token : literal(token);
  });
}

/** A global expression. Flags are understood at the start only: `(?i)`, `(?s)`, `(?m)`. */
export function compileJavaRegex(pattern: string, property: string): RegExp {
  const [prefix = '', flags = ''] = /^\(\?([ism]+)\)/.exec(pattern) ?? [];
  try {
    return new RegExp(translate(pattern.slice(prefix.length), flags.includes('s')), `gv${flags}`);
  } catch (error) {
    const reason = errorMessage(error).split(': ').at(-1);
    throw new UsageError(
      `${property}: cannot use the pattern ${pattern} (${reason}). ` +
        'mr lacks possessive quantifiers, atomic groups, and flags other than a leading (?i), (?s) or (?m).',
    );
  }
}
