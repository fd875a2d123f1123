import { Module } from 'node:module';
import path from 'node:path';
import { fileURLToPath } from 'node:url';
import vm from 'node:vm';
import { isPlainObject } from '../../base/describe.ts';
import { type BuiltInReference, builtInFunction } from '../../combiner/built-in.ts';
import { rememberSourceMap } from './source-maps.ts';

/** A function's source, and where it stood, so that its stack frames point there. */
export interface FunctionSource {
  readonly source: string;
  readonly isMethod: boolean;
  /** The URL or path of its file, or a name such as `[eval]`. */
  readonly script: string;
  /** From 0. */
  readonly line: number;
  readonly column: number;
  /** A data URL, if a loader compiled the file. */
  readonly sourceMap?: string;
}

/** A function on its way to another thread. */
export type SentFunction =
  | { readonly mrFunction: 'built-in'; readonly reference: BuiltInReference }
  | ({ readonly mrFunction: 'source' } & FunctionSource);

/** Stands in for the keyword `import`. */
export const IMPORT_HELPER = '$mrImp';
/** What compilers put into functions' source. */
export const COMPILER_HELPERS: readonly string[] = ['__name', '__vite_ssr_dynamic_import__'];

type Importer = (specifier: string, options?: ImportCallOptions) => Promise<unknown>;

/** `import()` as if written in the script. The public ways to get one print an experimental warning. */
function importerAt(script: string): Importer {
  const file = script.startsWith('file:') ? fileURLToPath(script) : path.resolve(script);
  const module = new Module(file) as Module & { _compile(code: string, file: string): void };
  module._compile('module.exports = (specifier, options) => import(specifier, options)', `${file}.cjs`);
  return module.exports as Importer;
}

function compile({ source, isMethod, script, line, column, sourceMap }: FunctionSource): unknown {
  if (sourceMap !== undefined) rememberSourceMap(script, sourceMap);
  const placed = `\n${' '.repeat(column)}${source}`;
  const make = vm.compileFunction(
    `'use strict'; return ${isMethod ? `Object.values({${placed}})[0]` : `(${placed})`}`,
    [...COMPILER_HELPERS, IMPORT_HELPER],
    { filename: script, lineOffset: line - 1 },
  );
  let importer: Importer | undefined;
  const load: Importer = (...args) => (importer ??= importerAt(script))(...args);
  return make((fn: unknown) => fn, load, load);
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
