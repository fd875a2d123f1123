// Builds dist/. Each src/**/NAME.entry.ts becomes dist/NAME.js. Shared chunks lie beside the entries, so any
// module finds an entry or an asset with `new URL('./NAME', import.meta.url)`.
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { build } from 'esbuild';

const ENTRY_SUFFIX = '.entry.ts';

async function bundleEntries(): Promise<void> {
  const entries = fs.readdirSync('src', { recursive: true, encoding: 'utf8' }).filter((f) => f.endsWith(ENTRY_SUFFIX));
  await build({
    entryPoints: entries.map((file) => ({ in: path.join('src', file), out: path.basename(file, ENTRY_SUFFIX) })),
    outdir: 'dist',
    bundle: true,
    splitting: true,
    format: 'esm',
    platform: 'node',
    target: 'node20.19',
    packages: 'external',
    logLevel: 'warning',
  });
  fs.chmodSync('dist/cli.js', 0o755);
}

function emitDeclarations(): void {
  execFileSync('tsc', ['--emitDeclarationOnly', '--noCheck'], { stdio: 'inherit' });
}

fs.rmSync('dist', { recursive: true, force: true });
await bundleEntries();
emitDeclarations();
