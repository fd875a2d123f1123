import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { expect, vi } from 'vitest';
import { CLI, type Outcome, sandbox } from '../support/sandbox.ts';

export type Box = ReturnType<typeof sandbox>;
export const DAMAGES = ['flip', 'cut', 'empty', 'remove'] as const;

/** What preload.cjs does, at the call number `at`, counted from the first that matches `from`. */
export interface Fault {
  action?: 'SIGKILL' | 'SIGINT' | 'SIGSTOP' | 'ENOSPC' | 'EIO' | 'EMFILE' | 'damage';
  at?: number;
  from?: string;
  thread?: 'main' | 'worker';
  how?: (typeof DAMAGES)[number];
  pick?: number;
  trace?: boolean;
}

export const COMMIT = '^mkdir .*/output$';

/** Each empty file in mishaps/ makes one attempt go wrong: the one that manages to remove it. */
const MISHAP_SH = `mishap() {
  for file in mishaps/$1-*; do
    [ -e "$file" ] && rm "$file" 2>/dev/null || continue
    printf 'stray\\t1\\n'; echo "reporter:counter:Words,$1,1000" >&2
    case $file in
      *-killed*) kill -KILL $$ ;;
      *-group*) kill -KILL 0 ;;
      *-exits*) exit 3 ;;
      *-silent*) touch hanging; exec sh -c 'while :; do sleep 1; done' "$PWD" ;;
    esac
  done
}
`;
const MAP_SH = `#!/bin/bash
. ./mishap.sh
awk '{ for (i = 1; i <= NF; i++) print $i "\\t1" } END { print "reporter:counter:Words,map," NR > "/dev/stderr" }'
mishap map
`;
const SUM_SH = `#!/bin/bash
. ./mishap.sh
awk -F '\\t' 'NR > 1 && $1 != key { print key "\\t" n; n = 0 } { key = $1; n += $2 } END { if (NR) print key "\\t" n }'
mishap reduce
`;
const MISHAP_JS = `import fs from 'node:fs';
export function mishap(phase, context) {
  for (const name of fs.readdirSync('mishaps').filter((name) => name.startsWith(phase))) {
    try { fs.unlinkSync('mishaps/' + name); } catch { continue; }
    context.count('lines', 1000);
    if (name.includes('throws')) throw new Error('mishap');
    if (name.includes('null')) throw null;
    if (name.includes('rejects')) return Promise.reject();
    if (name.includes('exits')) process.exit(0);
    if (name.includes('late')) return void setTimeout(() => { throw new Error('late mishap'); }, 1);
    fs.writeFileSync('hanging', '');
    if (name.includes('spins')) for (;;);
    return new Promise(() => {});
  }
}
`;
/** Two steps, which together count words. */
const JOB_JS = `import { job, sum } from 'mr-engine';
import { mishap } from './mishap.js';
export default job
  .map({
    each(line, emit, context) {
      context.count('lines');
      line.split(' ').forEach((word, column) => emit([word, column], 1));
    },
    cleanup: (emit, context) => mishap('map', context),
  })
  .reduce(sum)
  .map(([[word], count], emit) => emit(word, count))
  .reduce((word, counts, context) => {
    const total = [...counts].reduce((a, b) => a + b);
    return word === 'w7' ? (mishap('reduce', context) ?? total) : total;
  });
`;

export const JOBS = {
  commands: ['run', '--mapper', './map.sh', '--reducer', './sum.sh', '--input', 'in'],
  functions: ['run', 'job.js', '--input', 'in'],
};

const LINES = Array.from({ length: 300 }, (_, n) => `w${n % 13} w${(n * n) % 101} w${(n * 7) % 211}`);
const WORDS = LINES.flatMap((line) => line.split(' '));
export const COUNTS = [...new Set(WORDS)]
  .sort()
  .map((word) => `${word}\t${WORDS.filter((other) => other === word).length}\n`)
  .join('');
export const OLD_OUTPUT = { 'out/part-00000': 'old\n', 'out/part-00001': 'older\n', 'out/_SUCCESS': '' };

/** A sandbox with three input files, and both jobs. */
export function wordBox(files: Record<string, string> = {}): Box {
  const inputs = [0, 1, 2].map((n) => [`in/${n}.txt`, `${LINES.slice(n * 100, n * 100 + 100).join('\n')}\n`]);
  const scripts = { 'map.sh': MAP_SH, 'sum.sh': SUM_SH, 'mishap.sh': MISHAP_SH, 'mishap.js': MISHAP_JS };
  return sandbox({ ...Object.fromEntries(inputs), ...scripts, 'job.js': JOB_JS, 'mishaps/.keep': '', ...files });
}

const rootOf = (box: Box) => path.dirname(box.dir);

export function startWithFault(box: Box, args: string[], fault: Fault) {
  for (const name of ['fired', 'trace']) fs.rmSync(path.join(rootOf(box), name), { force: true });
  const env = {
    FAULT: JSON.stringify({ root: rootOf(box), ...fault }),
    NODE_OPTIONS: `--require ${JSON.stringify(path.join(import.meta.dirname, 'preload.cjs'))}`,
  };
  return box.start(process.execPath, [CLI, ...args], { env });
}

export const runWithFault = (box: Box, args: string[], fault: Fault) => startWithFault(box, args, fault).done;
export const hasFired = (box: Box) => box.exists('../fired');
export const until = (check: () => unknown) => vi.waitFor(check, { timeout: 60_000, interval: 20 });

/** The live processes that have the sandbox in their arguments, as every command's group does. */
export function processesOf(box: Box): string[] {
  const all = execFileSync('ps', ['-A', '-ww', '-o', 'args='], { encoding: 'utf8' }).split('\n');
  return all.filter((line) => line.includes(rootOf(box)));
}

export function leftovers(box: Box): string[] {
  return [...fs.readdirSync(box.tmp), ...box.list().filter((name) => name.includes('.mr-'))];
}

/** The scratch files, at any depth, whose paths match. */
export function scratchFiles(box: Box, pattern: RegExp): string[] {
  const all = [box.tmp, box.dir].flatMap((dir) => fs.readdirSync(dir, { recursive: true, withFileTypes: true }));
  const files = all.filter((entry) => entry.isFile()).map((entry) => path.join(entry.parentPath, entry.name));
  return files.filter((file) => /mr-(job|resume)-/.test(file) && pattern.test(file)).sort();
}

/** Fails on an output that is neither the whole old one nor the whole right one. */
export function stateOfOutput(box: Box, parts = 1): 'missing' | 'old' | 'new' {
  if (!box.exists('out')) return 'missing';
  const files = Object.fromEntries(box.list('out').map((name) => [`out/${name}`, box.read(`out/${name}`)]));
  if (files['out/part-00000'] === 'old\n') {
    expect(files).toEqual(OLD_OUTPUT);
    return 'old';
  }
  expect(box.list('out')).toEqual(['_SUCCESS', ...Array.from({ length: parts }, (_, n) => `part-0000${n}`)]);
  const text = Object.values(files).join('');
  expect(
    parts === 1
      ? text
      : text
          .split(/(?<=\n)/)
          .sort()
          .join(''),
  ).toBe(COUNTS);
  return 'new';
}

/** The job's own counter and the engine's, from the summary. */
export function expectExactCounters({ stderr }: Outcome): void {
  expect(stderr).toMatch(/^ +(lines|Words\.map) +300$/m);
  expect(stderr).toMatch(/^ +\S*Map input records +300$/m);
  expect(stderr).toMatch(/^ +\S*Map output records +900$/m);
  expect(stderr).not.toContain('Words.reduce');
}

export function expectSuccess(box: Box, outcome: Outcome, parts = 1): void {
  expect(outcome.status, outcome.stderr).toBe(0);
  expect(stateOfOutput(box, parts)).toBe('new');
  expectExactCounters(outcome);
}

/** A message for the user, and no stack of the engine's. */
export function expectClearError({ status, stderr }: Outcome, pattern: RegExp | string): void {
  expect(status, stderr).toBe(1);
  expect(stderr).toMatch(/^mr: /m);
  expect(stderr).toMatch(pattern);
  expect(stderr).not.toMatch(/\/dist\/|node:internal/);
}
