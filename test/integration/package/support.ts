import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { ROOT } from '../../support/sandbox.ts';

export const INSTALL = ['install', '--no-audit', '--no-fund', '--prefer-offline'];

/** Without what `npm run` added, which would lend the installed copy the checkout's tools. */
export function environment(base: string) {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_config_local_prefix|NODE_PATH)$/.test(name));
  const PATH = process.env.PATH!.split(':').filter((dir) => !dir.endsWith('node_modules/.bin'));
  return { ...Object.fromEntries(inherited), PATH: PATH.join(':'), MR_HOME: path.join(base, 'home') };
}

export function succeed(cwd: string, env: NodeJS.ProcessEnv, program: string, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env, encoding: 'utf8', maxBuffer: Infinity });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} gave ${status}:\n${stdout}${stderr}`);
  return { stdout, stderr };
}

/** Packs a repository of the working tree as it stands, so that nothing rebuilds the dist/ that other tests use. */
export function pack() {
  const base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'test-mr-package-')));
  const repository = path.join(base, 'repository');
  const listing = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
  for (const file of listing.toString().split('\0').filter(Boolean)) {
    if (fs.existsSync(path.join(ROOT, file))) fs.cpSync(path.join(ROOT, file), path.join(repository, file));
  }
  const run = (program: string, ...args: string[]) => succeed(repository, environment(base), program, ...args).stdout;
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  run('git', 'init');
  run('git', 'add', '.');
  run('git', ...identity, 'commit', '--message', 'Snapshot');
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(repository, 'node_modules'));
  const packed = run('npm', 'pack', '--silent', '--pack-destination', base);
  return { base, repository, tarball: path.join(base, packed.trim().split('\n').at(-1)!) };
}
