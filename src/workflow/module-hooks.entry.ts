// Node's loader hooks for users' workflow modules. Each file is compiled alone, so it keeps its own `import.meta`
// and finds its own packages.
import fs from 'node:fs/promises';
import type { LoadHook, ResolveHook } from 'node:module';
import { fileURLToPath } from 'node:url';
import { errorCode } from '../base/errors.ts';

const OWN_PACKAGE = /^mr-engine(\/|$)/;
const TYPESCRIPT = /^file:[^?#]*\.m?ts([?#]|$)/;
const NOT_FOUND = ['ERR_MODULE_NOT_FOUND', 'ERR_UNSUPPORTED_DIR_IMPORT'];

/** TypeScript lets `./x.js`, `./x` and a directory stand for a `.ts` file. */
function otherSpellings(specifier: string): string[] {
  if (!specifier.startsWith('.')) return [];
  if (/\.m?js$/.test(specifier)) return [specifier.replace(/js$/, 'ts')];
  return ['.ts', '.js', '/index.ts', '/index.js'].map((ending) => specifier + ending);
}

export const resolve: ResolveHook = async (specifier, context, next) => {
  // Tasks must come from the copy that runs them, which may be installed globally.
  if (OWN_PACKAGE.test(specifier)) return next(specifier, { ...context, parentURL: import.meta.url });
  let failure: unknown;
  for (const spelling of [specifier, ...otherSpellings(specifier)]) {
    try {
      return await next(spelling, context);
    } catch (error) {
      if (!NOT_FOUND.includes(errorCode(error) ?? '')) throw error;
      failure ??= error;
    }
  }
  throw failure;
};

export const load: LoadHook = async (url, context, next) => {
  if (!TYPESCRIPT.test(url)) return next(url, context);
  const { transform } = await import('esbuild');
  const file = fileURLToPath(url);
  const { code } = await transform(await fs.readFile(file, 'utf8'), {
    loader: 'ts',
    format: 'esm',
    target: `node${process.versions.node}`,
    sourcefile: file,
    sourcemap: 'inline',
  });
  return { format: 'module', source: code, shortCircuit: true };
};
