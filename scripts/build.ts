// Builds dist/. Each src/**/NAME.entry.ts becomes dist/NAME.js. Shared chunks lie beside the entries, so any
// module finds an entry or an asset with `new URL('./NAME', import.meta.url)`.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { isBuiltin } from 'node:module';
import path from 'node:path';
import asc from 'assemblyscript/asc';
import binaryen from 'assemblyscript/binaryen';
import { type Metafile, type Plugin, build } from 'esbuild';

const ENTRY_SUFFIX = '.entry.ts';
const YARGS = './yargs.js';

async function buildWorkerLoader({ outputs }: Metafile): Promise<void> {
  const files = new Set<string>();
  const addAfterImports = (file: string): void => {
    if (files.has(file)) return;
    for (const { path: imported, kind, external } of outputs[file]!.imports) {
      if (kind === 'import-statement' && !external) addAfterImports(imported);
    }
    files.add(file);
  };
  addAfterImports('dist/worker.js');
  await build({
    entryPoints: ['src/runtime/worker-loader.cts'],
    outfile: 'dist/worker-loader.cjs',
    format: 'cjs',
    define: { WORKER_FILES: JSON.stringify([...files].map((file) => `./${path.basename(file)}`)) },
  });
}

/** For each entry, the packages that it imports, at once or lazily. Spark's payload is packed by this list. */
function listPackages({ outputs }: Metafile): void {
  const packagesOf = (entry: string): string[] => {
    const [files, packages] = [new Set([entry]), new Set<string>()];
    for (const file of files) {
      for (const { path: imported, external } of outputs[file]!.imports) {
        if (!external) files.add(imported);
        else if (!isBuiltin(imported) && imported !== YARGS)
          packages.add(imported.split('/', imported.startsWith('@') ? 2 : 1).join('/'));
      }
    }
    return [...packages].sort();
  };
  const entries = Object.keys(outputs).filter((file) => outputs[file]!.entryPoint?.endsWith(ENTRY_SUFFIX));
  const list = Object.fromEntries(entries.map((file) => [path.basename(file), packagesOf(file)]));
  fs.writeFileSync('dist/entry-packages.json', JSON.stringify(list));
}

/** As forty files, with its tables of character widths set up at once, yargs takes a quarter of a short command. */
async function bundleYargs(): Promise<void> {
  const widthsOnFirstUse: Plugin = {
    name: 'widths-on-first-use',
    setup(hooks) {
      hooks.onResolve({ filter: /^(string-width|wrap-ansi)$/, namespace: 'file' }, ({ path: name, resolveDir }) => ({
        path: name,
        namespace: 'lazy',
        pluginData: resolveDir,
      }));
      hooks.onLoad({ filter: /./, namespace: 'lazy' }, ({ path: name, pluginData }) => ({
        contents: `export default (...args) => require('${name}').default(...args);`,
        resolveDir: pluginData as string,
      }));
    },
  };
  const { metafile } = await build({
    stdin: { contents: "export { default } from 'yargs';", resolveDir: '.' },
    outfile: path.join('dist', YARGS),
    bundle: true,
    metafile: true,
    format: 'esm',
    platform: 'node',
    // It looks for translations two folders up, which must not be outside the package.
    define: { 'import.meta.url': 'shimUrl' },
    banner: { js: "const shimUrl = new URL('./lib/shims/esm.js', import.meta.url).href;" },
    plugins: [widthsOnFirstUse],
  });
  const packages = Object.keys(metafile.inputs).flatMap((file) => /^.*node_modules\/[^/]+/.exec(file) ?? []);
  const licences = [...new Set(packages)].map((dir) => {
    const file = fs.readdirSync(dir).find((name) => /^license/i.test(name))!;
    return `${path.basename(dir)}\n\n${fs.readFileSync(path.join(dir, file), 'utf8')}`;
  });
  fs.writeFileSync('dist/yargs.LICENSES', licences.join('\n\n'));
}

async function bundleEntries(): Promise<void> {
  const entries = fs.readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((f) => f.endsWith(ENTRY_SUFFIX));
  const { metafile } = await build({
    metafile: true,
    entryPoints: entries.map((file) => ({ in: path.join('src', file), out: path.basename(file, ENTRY_SUFFIX) })),
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    packages: 'external',
    plugins: [
      {
        name: 'bundled-yargs',
        setup: (hooks) => hooks.onResolve({ filter: /^yargs$/ }, () => ({ path: YARGS, external: true })),
      },
    ],
    logLevel: 'warning',
  });
  await buildWorkerLoader(metafile);
  listPackages(metafile);
  fs.chmodSync('dist/cli.js', 0o755);
}

/** The server's page, and the job report as one file in which only the figures are left to fill in. */
async function bundlePage(): Promise<void> {
  const source = (name: string): string => path.join('src/server/page', name);
  const notice = (name: string): string => fs.readFileSync(`node_modules/${name}/LICENSE`, 'utf8');
  const bundle = async (entry: string, libraries: string[] = []): Promise<string> => {
    const { outputFiles } = await build({
      entryPoints: [source(entry)],
      bundle: true,
      minify: true,
      format: 'esm',
      write: false,
      banner: { js: libraries.map((name) => `/*! ${name}\n${notice(name)}*/`).join('\n') },
      logLevel: 'warning',
    });
    return outputFiles[0]!.text;
  };
  fs.copyFileSync(source('page.html'), 'dist/page.html');
  fs.writeFileSync('dist/page-app.js', await bundle('page-app.tsx', ['preact', '@dagrejs/dagre', '@dagrejs/graphlib']));
  fs.writeFileSync('dist/page.css', await bundle('styles/page.css'));

  const [script, style] = [await bundle('report-app.tsx', ['preact']), await bundle('styles/report.css')];
  const hash = (text: string): string => `'sha256-${createHash('sha256').update(text).digest('base64')}'`;
  const policy = `default-src 'none'; script-src ${hash(script)}; style-src ${hash(style)}`;
  const report = `<!doctype html>
<!-- mr job report -->
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${policy}"><title>mr</title><style>${style}</style>
<div id="app"></div><noscript>This report needs JavaScript.</noscript>
<script type="application/json" id="figures">"FIGURES"</script>
<script type="module">${script}</script></html>
`;
  fs.writeFileSync('dist/report.html', report);
}

async function compileKernels(): Promise<void> {
  const file = 'dist/kernels.wasm';
  const memory = ['--importMemory', '--sharedMemory', '--initialMemory', '1', '--maximumMemory', '65535'];
  const language = [
    '--runtime',
    'stub',
    '--noAssert',
    '--debug',
    '--enable',
    'simd,threads',
    '--disableWarning',
    '201',
  ];
  const { error } = await asc.main(['src/kernels/index.ts', '-o', file, ...memory, ...language], {
    stderr: process.stderr,
  });
  if (error) throw error;

  // Node 20 does not inline WebAssembly calls, and the compiler's own limits leave the small helpers out of line.
  const module = binaryen.readBinary(fs.readFileSync(file));
  const { Atomics, BulkMemory, BulkMemoryOpt, NontrappingFPToInt, SIMD128, SignExt } = binaryen.Features;
  module.setFeatures(Atomics | BulkMemory | BulkMemoryOpt | NontrappingFPToInt | SIMD128 | SignExt);
  binaryen.setOptimizeLevel(3);
  binaryen.setShrinkLevel(0);
  // Keeps the functions' names, for profilers.
  binaryen.setDebugInfo(true);
  binaryen.setAlwaysInlineMaxSize(250);
  binaryen.setOneCallerInlineMaxSize(250);
  module.optimize();
  fs.writeFileSync(file, module.emitBinary());
}

function emitDeclarations(): void {
  execFileSync('tsc', ['--emitDeclarationOnly', '--noCheck'], { stdio: 'inherit' });
}

fs.rmSync('dist', { recursive: true, force: true });
await bundleEntries();
await bundleYargs();
await bundlePage();
fs.copyFileSync('src/spark/driver.py', 'dist/spark_driver.py');
await compileKernels();
emitDeclarations();
