// Installs the package as users do, far from the checkout and its node_modules.
import fs from 'node:fs';
import path from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ROOT } from '../../support/sandbox.ts';
import { INSTALL, environment, pack, succeed } from './support.ts';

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

const run = (cwd: string, program: string, ...args: string[]) =>
  succeed(cwd, environment(base), program, ...args).stdout;
const install = (cwd: string, ...args: string[]) => run(cwd, 'npm', ...INSTALL, ...args);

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
  const packed = pack();
  base = packed.base;
  sources.tarball = packed.tarball;
  sources['git URL'] = `git+file://${packed.repository}`;
});

afterAll(() => fs.rmSync(base, { recursive: true, force: true }));

test('the tarball holds the docs, the examples, and all that they link to', () => {
  run(base, 'tar', 'xzf', sources.tarball);
  const shipped = (...names: string[]) => path.join(base, 'package', ...names);
  const files = run(path.join(base, 'repository'), 'git', 'ls-files', 'README.md', 'CHANGELOG.md', 'docs', 'examples')
    .trim()
    .split('\n');

  // That one extends the checkout's own, and would make the compiler complain of every example.
  expect(files.filter((file) => !fs.existsSync(shipped(file)))).toEqual(['examples/tsconfig.json']);
  const links = files
    .filter((file) => file.endsWith('.md'))
    .flatMap((page) =>
      Array.from(fs.readFileSync(shipped(page), 'utf8').matchAll(/\]\((?!\w+:|#)([^)#]+)/g), ([, to]) => ({
        page,
        to,
      })),
    );
  expect(links.length).toBeGreaterThan(20);
  expect(links.filter(({ page, to }) => !fs.existsSync(shipped(path.dirname(page), to)))).toEqual([]);
});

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
