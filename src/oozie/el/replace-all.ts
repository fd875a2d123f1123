import { compileJavaRegex } from '../../hadoop/library/java-regex.ts';
import { ElError } from './values.ts';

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
  const regex = compileJavaRegex(pattern, 'replaceAll');
  let result = '';
  let at = 0;
  for (const match of text.matchAll(regex)) {
    result += text.slice(at, match.index) + expand(replacement, match);
    at = match.index + match[0].length;
  }
  return result + text.slice(at);
}
