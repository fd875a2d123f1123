import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import type { BuildFailure, Loader, Plugin } from 'esbuild';
import { UsageError } from '../../base/errors.ts';
import { requirePackage } from '../../base/require-package.ts';

const esbuild = requirePackage<typeof import('esbuild')>('esbuild');

const ENGINE_ENTRIES: Readonly<Record<string, string>> = {
  'mr-engine': './index.js',
  'mr-engine/workflow': './workflow.js',
};
const RESOLVING = Symbol('resolving');

/** How a bundle names a file that is left outside it. */
export type Refer = (file: string, isRequired: boolean) => string;

const absolutely: Refer = (file, isRequired) => (isRequired ? file : pathToFileURL(file).href);

/**
 * Packages stay where they are installed, and so keep their native add-ons and data files. `mr-engine` is always the
 * one that is running, so a job needs no installation of its own.
 */
const keepPackagesOutside = (refer: Refer): Plugin => ({
  name: 'packages',
  setup(build) {
    build.onResolve(
      { filter: /^[^./]|\.node$/ },
      async ({ path: specifier, kind, importer, resolveDir, pluginData }) => {
        if (pluginData === RESOLVING || kind === 'entry-point' || isBuiltin(specifier)) return undefined;
        const outside = (file: string): { path: string; external: true } => ({
          path: refer(file, kind === 'require-call'),
          external: true,
        });
        if (Object.hasOwn(ENGINE_ENTRIES, specifier))
          return outside(path.join(import.meta.dirname, ENGINE_ENTRIES[specifier]!));
        const found = await build.resolve(specifier, { kind, importer, resolveDir, pluginData: RESOLVING });
        const isInstalled =
          found.path.includes(`${path.sep}node_modules${path.sep}`) && !/\.([cm]?ts|json)$/.test(found.path);
        return isInstalled || found.path.endsWith('.node') ? outside(found.path) : undefined;
      },
    );
  },
});

/** A line that gives a file its own `import.meta` and `require.resolve`, in place of the bundle's. */
function locationOf(file: string): string {
  const [url, filename, dirname] = [pathToFileURL(file).href, file, path.dirname(file)].map((text) =>
    JSON.stringify(text),
  );
  return `var __mr_meta = { url: ${url}, filename: ${filename}, dirname: ${dirname}, resolve: (name) =>
    /^(\\.*\\/|\\w+:)/.test(name) ? new URL(name, ${url}).href : new URL(__mr_require.resolve(name), ${url}).href },
    __mr_require = process.getBuiltinModule('module').createRequire(${filename});`;
}

/** Each file goes on knowing where it lies. */
const keepLocations: Plugin = {
  name: 'locations',
  setup(build) {
    build.onLoad({ filter: /\.[cm]?[jt]sx?$/ }, async ({ path: file }) => {
      const source = fs.readFileSync(file, 'utf8');
      if (!/import\.meta|__dirname|__filename|require\.resolve/.test(source)) return undefined;
      const { code } = await esbuild.transform(source, {
        loader: path.extname(file).replace(/^\.[cm]?/, '') as Loader,
        sourcefile: file,
        sourcemap: 'inline',
        banner: locationOf(file),
        define: {
          'import.meta': '__mr_meta',
          'require.resolve': '__mr_require.resolve',
          __filename: JSON.stringify(file),
          __dirname: JSON.stringify(path.dirname(file)),
        },
      });
      return { contents: code, loader: 'js' };
    });
  },
};

export interface JobBundle {
  readonly text: string;
  /** The files that it loads from outside itself. */
  readonly outside: readonly string[];
}

let activeBuilds = 0;

/**
 * One JavaScript module with all of a job's own files in it. It can be loaded from any directory, or with `refer`
 * from beside a copy of `file`.
 */
export async function bundleJob(file: string, refer?: Refer): Promise<JobBundle> {
  const location = refer ? 'import.meta.url' : JSON.stringify(file);
  const filesByName = new Map<string, string>();
  const nameOf: Refer = (outside, isRequired) => {
    const name = (refer ?? absolutely)(outside, isRequired);
    filesByName.set(name, outside);
    return name;
  };
  activeBuilds++;
  try {
    const { outputFiles, metafile } = await esbuild.build({
      entryPoints: [file],
      absWorkingDir: path.dirname(file),
      outfile: '/job.mjs',
      sourceRoot: 'file:///',
      write: false,
      metafile: true,
      bundle: true,
      format: 'esm',
      platform: 'node',
      target: `node${process.versions.node}`,
      conditions: [],
      sourcemap: 'inline',
      logLevel: 'silent',
      banner: { js: `var require = process.getBuiltinModule('module').createRequire(${location});` },
      plugins: [keepPackagesOutside(nameOf), keepLocations],
    });
    const imports = Object.values(metafile.outputs).flatMap((output) => output.imports);
    return { text: outputFiles[0]!.text, outside: imports.flatMap(({ path: name }) => filesByName.get(name) ?? []) };
  } catch (error) {
    const { errors } = error as Partial<BuildFailure>;
    if (!errors) throw error;
    // Its notes advise on its own options, which a job cannot set.
    const withoutNotes = errors.map((found) => ({ ...found, notes: [] }));
    const messages = await esbuild.formatMessages(withoutNotes, { kind: 'error' });
    throw new UsageError(`${file} cannot be compiled:\n${messages.join('').trimEnd()}`);
  } finally {
    // esbuild works in a child process, which would otherwise outlive the job.
    if (--activeBuilds === 0) await esbuild.stop();
  }
}
