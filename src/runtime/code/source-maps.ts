// A sent function is compiled code, and the thread that runs it has not seen the compiler's source map.
import { SourceMap, type SourceMapPayload } from 'node:module';

const INLINE_MAP = /^data:application\/json;(?:charset=[\w-]+;)?base64,/;

/** By the name of the script, as its stack frames give it. */
const inlineMaps = new Map<string, string>();

export function isInlineSourceMap(url: string | undefined): url is string {
  return INLINE_MAP.test(url ?? '');
}

export function rememberSourceMap(script: string, dataUrl: string): void {
  inlineMaps.set(script, dataUrl);
}

/** A stack frame with the line and column at which the user wrote the code. */
export function originalFrame(frame: string): string {
  for (const [script, dataUrl] of inlineMaps) {
    const start = frame.indexOf(`${script}:`) + script.length;
    const place = start < script.length ? null : /^:(\d+):(\d+)(\)?)$/.exec(frame.slice(start));
    if (!place) continue;
    const payload = JSON.parse(Buffer.from(dataUrl.replace(INLINE_MAP, ''), 'base64').toString()) as SourceMapPayload;
    const entry = new SourceMap(payload).findEntry(Number(place[1]) - 1, Number(place[2]) - 1);
    if (!('originalLine' in entry)) break;
    return `${frame.slice(0, start)}:${entry.originalLine + 1}:${entry.originalColumn + 1}${place[3]}`;
  }
  return frame;
}
