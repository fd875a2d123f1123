import { ElError } from './values.ts';

export interface Token {
  readonly kind: 'number' | 'string' | 'name' | 'function' | 'symbol';
  /** A string's content, or the symbol that an operator word stands for. */
  readonly text: string;
}

/** Also bounds how deep a chain such as `1 + 1 + …` makes the tree. */
const MAX_TOKENS = 4000;

const WORDS = new Map(
  Object.entries({
    and: '&&',
    or: '||',
    not: '!',
    eq: '==',
    ne: '!=',
    lt: '<',
    gt: '>',
    le: '<=',
    ge: '>=',
    div: '/',
    mod: '%',
    empty: 'empty',
    true: 'true',
    false: 'false',
    null: 'null',
  }),
);

const SPACE = /[ \t\r\n]*/y;
const NUMBER = /(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?/y;
const NAME = /[\p{L}_$][\p{L}\p{N}_$]*/uy;
const KNOWN_PREFIX_CALL = /(?:wf|fs|hadoop|hcat|coord|bundle)\s*:\s*\w+(?=\s*\()/y;
const ANY_PREFIX_CALL = /\w+:\w+(?=\s*\()/y;
const SYMBOL = /&&|\|\||[=!<>]=|[-+*/%<>!?:.,()[\]]/y;

function matchAt(pattern: RegExp, text: string, at: number): string | undefined {
  pattern.lastIndex = at;
  return pattern.exec(text)?.[0];
}

function readString(text: string, start: number): { content: string; end: number } {
  let content = '';
  for (let at = start + 1; at < text.length; at++) {
    if (text[at] === text[start]) return { content, end: at + 1 };
    if (text[at] === '\\' && ++at < text.length && !`\\'"`.includes(text[at]!)) {
      const near = `\\${text[at]}`;
      throw new ElError(`${near} is not an escape in a string`, { near, hint: 'write a backslash twice' });
    }
    content += text[at] ?? '';
  }
  throw new ElError('a string is not closed', { near: text.slice(start, start + 12), hint: `add ${text[start]}` });
}

function unexpected(character: string): ElError {
  let hint: string | undefined;
  if ('‘’“”'.includes(character)) hint = "this is a curly quote, as pasted from a web page; type ' instead";
  else if (character === '=') hint = 'compare with == or eq';
  else if (character === '{') hint = 'expressions do not nest: inside ${…}, write a name without ${ and }';
  else if (/\s/.test(character)) hint = 'this is not a plain space; type it again';
  return new ElError(`unexpected "${character}" in an expression`, { near: character, hint });
}

/** Reads the expression that starts at `start`, just after `${`. `end` is just after its `}`. */
export function tokenize(text: string, start: number): { tokens: Token[]; end: number } {
  const tokens: Token[] = [];
  // After a `?`, `a:f(x)` may be the two branches, so only the known prefixes make a function name.
  let inConditional = false;
  let at = start;
  for (;;) {
    at += matchAt(SPACE, text, at)!.length;
    if (at >= text.length) throw new ElError('"${" is not closed', { near: '${', hint: 'add }' });
    if (text[at] === '}') return { tokens, end: at + 1 };
    if (tokens.length === MAX_TOKENS) throw new ElError(`an expression has more than ${MAX_TOKENS} parts`);
    if (text[at] === "'" || text[at] === '"') {
      const { content, end } = readString(text, at);
      tokens.push({ kind: 'string', text: content });
      at = end;
      continue;
    }
    let found: string | undefined;
    if ((found = matchAt(NUMBER, text, at))) {
      tokens.push({ kind: 'number', text: found });
    } else if ((found = matchAt(KNOWN_PREFIX_CALL, text, at))) {
      tokens.push({ kind: 'function', text: found.replaceAll(/\s/g, '') });
    } else if (!inConditional && (found = matchAt(ANY_PREFIX_CALL, text, at))) {
      tokens.push({ kind: 'function', text: found });
    } else if ((found = matchAt(NAME, text, at))) {
      tokens.push({ kind: WORDS.has(found) ? 'symbol' : 'name', text: WORDS.get(found) ?? found });
    } else if ((found = matchAt(SYMBOL, text, at))) {
      tokens.push({ kind: 'symbol', text: found });
      inConditional ||= found === '?';
    } else {
      throw unexpected(String.fromCodePoint(text.codePointAt(at)!));
    }
    at += found.length;
  }
}
