// Installs the package as users do, far from the checkout and its node_modules.
import { execFileSync, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../support/sandbox.ts';

const TEXT = 'to be or\nnot to be\n';
const COUNTS = 'be\t2\nnot\t1\nor\t1\nto\t2\n';

const PROGRAM = `
import { job, sum } from 'mr-engine';
const pairs = await job
  .map((line, emit) => { for (const word of line.split(' ')) emit(word, 1); })
  .reduce(sum)
  .collect({ input: 'in.txt' });
for (const pair of pairs) console.log(pair.join('\\t'));
`;

const TYPED = `
import 'mr-engine/workflow';
import counts from './wordcount.js';
export const pairs: [string, number][] = await counts.collect({ input: 'in.txt' });
// @ts-expect-error The keys are strings, which types that had decayed to any would not notice.
export const wrong: [number, number][] = await counts.collect({ input: 'in.txt' });
`;

let base: string;
const sources = { tarball: '', 'git URL': '' };

/** Without what `npm run` added, which would lend the installed copy the checkout's tools. */
function environment() {
  const inherited = Object.entries(process.env).filter(([name]) => !/^(npm_config_local_prefix|NODE_PATH)$/.test(name));
  const PATH = process.env.PATH!.split(':').filter((dir) => !dir.endsWith('node_modules/.bin'));
  return { ...Object.fromEntries(inherited), PATH: PATH.join(':'), MR_HOME: path.join(base, 'home') };
}

function run(cwd: string, program: string, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(program, args, { cwd, env: environment(), encoding: 'utf8' });
  if (status !== 0) throw new Error(`${program} ${args.join(' ')} gave ${status}:\n${stdout}${stderr}`);
  return stdout;
}

function install(cwd: string, ...args: string[]) {
  run(cwd, 'npm', 'install', '--no-audit', '--no-fund', '--prefer-offline', ...args);
}

/** A repository of the working tree as it stands, so that nothing here rebuilds the dist/ that other tests use. */
function snapshot(repository: string) {
  const listing = execFileSync('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], { cwd: ROOT });
  for (const file of listing.toString().split('\0').filter(Boolean)) {
    if (fs.existsSync(path.join(ROOT, file))) fs.cpSync(path.join(ROOT, file), path.join(repository, file));
  }
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  run(repository, 'git', 'init');
  run(repository, 'git', 'add', '.');
  run(repository, 'git', ...identity, 'commit', '--message', 'Snapshot');
}

function project() {
  const dir = fs.mkdtempSync(path.join(base, 'project-'));
  fs.cpSync(path.join(ROOT, 'examples/wordcount'), dir, { recursive: true });
  const files = { 'package.json': '{"type":"module"}', 'in.txt': TEXT, 'program.js': PROGRAM, 'typed.ts': TYPED };
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(path.join(dir, name), content);
  return dir;
}

function expectCommandToCount(dir: string, mr: string) {
  expect(run(dir, 'sh', '-c', '"$0" run --mapper ./map.sh --reducer ./reduce.sh < in.txt', mr)).toBe(COUNTS);
  expect(run(dir, mr, 'run', 'wordcount.ts', '--input', 'in.txt')).toBe(COUNTS);
}

beforeAll(() => {
  base = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), 'test-mr-package-')));
  const repository = path.join(base, 'repository');
  snapshot(repository);
  fs.symlinkSync(path.join(ROOT, 'node_modules'), path.join(repository, 'node_modules'));
  const packed = run(repository, 'npm', 'pack', '--silent', '--pack-destination', base);
  sources.tarball = path.join(base, packed.trim().split('\n').at(-1)!);
  sources['git URL'] = `git+file://${repository}`;
});

afterAll(() => fs.rmSync(base, { recursive: true, force: true }));

// The tarball must work with no install script, which shows that it needs no compiler and no download.
test.each([
  ['tarball', ['--ignore-scripts']],
  ['git URL', []],
])('installed in a project from a %s, the command, the import and the types work', (source, flags) => {
  const dir = project();
  install(dir, ...flags, sources[source]);

  expectCommandToCount(dir, path.join(dir, 'node_modules/.bin/mr'));
  expect(run(dir, process.execPath, 'program.js')).toBe(COUNTS);
  const strict = ['--noEmit', '--strict', '--module', 'nodenext', '--target', 'es2023'];
  const nodeTypes = ['--types', 'node', '--typeRoots', path.join(ROOT, 'node_modules/@types')];
  expect(run(dir, path.join(ROOT, 'node_modules/.bin/tsc'), ...strict, ...nodeTypes, 'typed.ts')).toBe('');
});

test.each([
  ['tarball', []],
  ['git URL', ['--install-links']],
])('installed globally from a %s, the command runs jobs that have no node_modules', (source, flags) => {
  const prefix = fs.mkdtempSync(path.join(base, 'global-'));
  install(base, '--global', '--prefix', prefix, ...flags, sources[source]);

  expectCommandToCount(project(), path.join(prefix, 'bin/mr'));
});

test('a global install from a git URL without --install-links names the flag and leaves no broken command', () => {
  const prefix = fs.mkdtempSync(path.join(base, 'global-'));

  expect(() => install(base, '--global', '--prefix', prefix, sources['git URL'])).toThrow('-g --install-links');
  expect(fs.readdirSync(prefix, { recursive: true }).filter((name) => name.includes('mr'))).toEqual([]);
});
