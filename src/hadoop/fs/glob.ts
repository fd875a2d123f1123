// Hadoop's globs: * ? [a-c] [^a] [!a] {a,b} and \ as the escape. No wildcard crosses a slash; all match hidden names.
import { MrError } from '../../base/errors.ts';
import {
  type Item,
  type Namespace,
  type Place,
  childOf,
  childrenOf,
  isDirectory,
  splitUri,
  visibleItemAt,
} from './places.ts';

const MAX_ALTERNATIVES = 100_000;

function illegal(pattern: string, reason: string): MrError {
  return new MrError('MR_PATH', `Illegal file pattern: ${reason} in ${pattern}`);
}

export function isGlob(text: string): boolean {
  return /[*?[{]/.test(text.replaceAll(/\\./gs, ''));
}

/** Cuts a list at the commas that are outside braces and not escaped. */
export function splitPathList(list: string): string[] {
  const entries = [''];
  let depth = 0;
  for (const [token] of list.matchAll(/\\.|./gs)) {
    if (token === '{') depth++;
    if (token === '}' && depth > 0) depth--;
    if (token === ',' && depth === 0) entries.push('');
    else entries[entries.length - 1] += token;
  }
  return entries;
}

function firstBraces(pattern: string): { open: number; close: number } | undefined {
  let open = -1;
  let depth = 0;
  for (const { 0: token, index } of pattern.matchAll(/\\.|\[[^\]/]*\]|[{}]/gs)) {
    if (token === '{' && depth++ === 0) open = index;
    if (token === '}' && depth > 0 && --depth === 0) return { open, close: index };
  }
  if (depth > 0) throw illegal(pattern, 'unclosed group');
  return undefined;
}

function expandBraces(pattern: string): string[] {
  const expanded: string[] = [];
  const pending = [pattern];
  for (let next = pending.pop(); next !== undefined; next = pending.pop()) {
    const braces = firstBraces(next);
    if (!braces) {
      if (expanded.push(next) > MAX_ALTERNATIVES) throw illegal(pattern, `over ${MAX_ALTERNATIVES} alternatives`);
      continue;
    }
    for (const choice of splitPathList(next.slice(braces.open + 1, braces.close))) {
      pending.push(next.slice(0, braces.open) + choice + next.slice(braces.close + 1));
    }
  }
  return expanded;
}

const literal = (char: string): string => `\\u{${char.codePointAt(0)!.toString(16)}}`;

function compileToken(token: string): string {
  if (token.startsWith('*')) return '.*';
  if (token === '?') return '.';
  if (token === '[') return token;
  if (!token.startsWith('[')) return literal(token.replace(/^\\(?=.)/s, ''));
  const negated = /^\[[!^]/.test(token);
  const members = token.slice(negated ? 2 : 1, -1);
  const body = members.replaceAll(/\\(.)|[^-]/gsu, (char, escaped?: string) => literal(escaped ?? char));
  return `[${negated ? '^' : ''}${body}]`;
}

function compile(component: string): RegExp {
  const source = component.replaceAll(/\*+|\\.|\[(?:\\.|[^\]\\])+\]|./gsu, compileToken);
  try {
    return new RegExp(`^${source}$`, 'su');
  } catch {
    throw illegal(component, 'bad character class');
  }
}

const unescape = (text: string): string => text.replaceAll(/\\(.)/gs, '$1');

function matchComponents(files: Namespace, pattern: string): Place[] {
  const { prefix, rest } = splitUri(pattern);
  const components = rest.split('/');
  const firstWild = components.findIndex(isGlob);
  if (firstWild < 0) return [files.resolve(prefix + unescape(rest))];
  const base = firstWild === 0 ? '.' : `${components.slice(0, firstWild).join('/')}/`;
  let places = [files.resolve(prefix + unescape(base))];
  for (const component of components.slice(firstWild).filter(Boolean)) {
    const directories = places.filter(isDirectory);
    const name = unescape(component);
    if (isGlob(component)) {
      const matcher = compile(component);
      places = directories.flatMap(childrenOf).filter((child) => matcher.test(child.path.split('/').at(-1)!));
    } else if (name === '..') {
      places = directories.map((place) => files.resolve(`${place.shown}/..`));
    } else {
      places = name === '.' ? directories : directories.map((place) => childOf(place, name));
    }
  }
  return places;
}

/** What exists and matches, each once, in order of path. A pattern without wildcards matches at most itself. */
export function glob(files: Namespace, pattern: string): Item[] {
  const found = new Map<string, Item>();
  for (const alternative of expandBraces(pattern)) {
    for (const place of matchComponents(files, alternative)) {
      const item = visibleItemAt(place);
      if (item) found.set(item.local, item);
    }
  }
  return [...found.keys()].sort().map((local) => found.get(local)!);
}
