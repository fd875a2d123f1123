import { type BuiltInReference, builtInFunction } from '../../combiner/built-in.ts';

/** A function on its way to another thread. */
export type SentFunction =
  | { readonly mrFunction: 'built-in'; readonly reference: BuiltInReference }
  | {
      readonly mrFunction: 'source';
      /** An expression for the function. */
      readonly expression: string;
      /** Where it was written, counting from 0, so that its stack frames point there. */
      readonly url: string;
      readonly line: number;
      readonly column: number;
    };

/** What compilers put into functions' source, and what it means in another thread. */
export const COMPILER_HELPERS: Readonly<Record<string, unknown>> = {
  __name: (fn: unknown) => fn,
  __vite_ssr_dynamic_import__: (specifier: string) => import(specifier),
};

function compile({ expression, url, line, column }: SentFunction & { mrFunction: 'source' }): unknown {
  const head = `(function (${Object.keys(COMPILER_HELPERS).join()}) { 'use strict'; return (`;
  const padding = '\n'.repeat(line) + ' '.repeat(line > 0 ? column : 0);
  // oxlint-disable-next-line no-eval -- the user's own function; unlike node:vm, eval lets it use import()
  const make = (0, eval)(`${head}${padding}${expression}) })\n//# sourceURL=${url}`) as (
    ...helpers: unknown[]
  ) => unknown;
  return make(...Object.values(COMPILER_HELPERS));
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && [Object.prototype, null].includes(Object.getPrototypeOf(value));
}

export function reviveFunctions(data: unknown): unknown {
  if (Array.isArray(data)) return data.map(reviveFunctions);
  if (!isPlainObject(data)) return data;
  if (!('mrFunction' in data))
    return Object.fromEntries(Object.entries(data).map(([name, value]) => [name, reviveFunctions(value)]));
  const sent = data as SentFunction;
  return sent.mrFunction === 'source'
    ? compile(sent)
    : builtInFunction(reviveFunctions(sent.reference) as BuiltInReference);
}
