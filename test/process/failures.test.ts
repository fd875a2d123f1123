// Which failures inside a bash line count, in a job's commands and in `sh`.
import { execFileSync } from 'node:child_process';
import { command, job } from 'mr-engine';
import { describe, expect, test } from 'vitest';
import { workbench } from '../workflow/support.ts';

const FAILS = Symbol('fails');
type Result = string | typeof FAILS;

/** The line, what it gives as a mapper, and what it gives in `sh` if that differs. */
type Case = [line: string, asMapper: Result, inSh?: Result];

const FAILURES: Case[] = [
  'echo "rows: $(wc -l < absent)"',
  'echo "rows: `cat absent`"',
  'sort <(gzip -dc absent.gz)',
  'cat <(cat absent) | cat',
  'echo a | tee >(cat; sleep 0.1; exit 4) >/dev/null',
  'exec >/dev/null 2>&1; echo a > >(sleep 0.1; false)',
  'while read -r x; do echo "$x"; done < <(seq 2; exit 9)',
  'for x in $(cat absent); do echo "$x"; done',
  'x=$(false); echo a',
  'f() { local x=$(false); echo a; }; f',
  'f() { return 3; }; echo $(f)',
  'echo $(echo $(false))',
  'echo $(cat absent | grep a)',
  'echo $(cd absent || exit 1; ls)',
  'echo $(grep a absent)',
  'cat <(cat absent | grep a); echo $?',
  'echo $(cat absent | head -1)',
  "echo $(sh -c 'kill -9 $$')",
  'source /dev/null; cat <(false)',
  'set -eu; cat <(false)',
].map((line) => [line, FAILS]);

const EXCEPTIONS: Case[] = [
  ['echo a$(false || true)', 'a'],
  ['echo a$([ -f absent ] && echo b)', 'a'],
  ['x=$(exit 3) || echo a', 'a'],
  ['if [ -z "$(cat absent)" ]; then echo a; fi', 'a'],
  ['if cat <(false); then echo a; fi', 'a'],
  ['f() { echo a$(false); }; f || true', 'a'],
  ['echo $(grep -c a /dev/null)', '0'],
  ['x=$(grep a /dev/null | wc -l); echo $x', '0'],
  ['echo a$(env grep a /dev/null)', 'a'],
  ['true; echo $? $(grep -c a /dev/null)', '0 0'],
  ['head -1 <(yes)', 'y'],
  ['head -1 <(while :; do echo y; done)', 'y'],
  [`head -1 <(python3 -c 'while 1: print("y")')`, 'y'],
  [`echo $(python3 -c 'while 1: print("y")' | head -1)`, 'y'],
  ['x=$(yes | head -1); echo $x', 'y'],
  ['(false) & wait; echo $(echo a)', 'a'],
  ["trap 'echo a; exit' EXIT; : $(true)", 'a'],
];

const DIFFERENCES: Case[] = [
  ['false; echo a', 'a', FAILS],
  ['echo $(false; echo a)', 'a', FAILS],
  ['(exit 3); echo $(echo a)', 'a', FAILS],
  ['echo $(echo a); grep a /dev/null', 'a', FAILS],
];

/** A template whose text is `line`. */
const template = (line: string) => Object.assign([line], { raw: [line] });

async function asMapper(line: string): Promise<Result> {
  const lines = job.from(['x']).map(command(line)).collect({ workers: 0, maxAttempts: 1 });
  return lines.then(
    (records) => records.flat().join('').trim(),
    (error) => (error.code === 'MR_COMMAND_FAILED' ? FAILS : error.message),
  );
}

async function inSh(line: string): Promise<Result> {
  const box = workbench();
  const script = template(`exec >${box.at('said')}; ${line}`);
  const { errors } = await box.run(box.step('out', { work: ({ sh }) => sh(script) })());
  return errors.length > 0 ? FAILS : box.read('said').trim();
}

const isOldBash = Number(execFileSync('bash', ['-c', 'echo $BASH_VERSINFO'])) < 4;

describe.skipIf(isOldBash)('a substitution', () => {
  test.each([...FAILURES, ...EXCEPTIONS, ...DIFFERENCES].map(([line, mapper, sh = mapper]) => ({ line, mapper, sh })))(
    '$line',
    async ({ line, mapper, sh }) => {
      expect(await Promise.all([asMapper(line), inSh(line)])).toEqual([mapper, sh]);
    },
  );

  test('that fails is named, stops `sh` there, and leaves no output', async () => {
    const box = workbench({ in: 'a\n' });
    const run = ({ sh, output }) => sh`sort <(gzip -dc absent.gz) > ${output}; touch ${box.at('later')}`;
    const [{ errors }, { status, stderr }] = await Promise.all([
      box.run(box.step('out', { run })()),
      box.sh("mr run --input in --mapper 'cat - <(gzip -dc absent.gz)' --output o"),
    ]);
    expect(errors[0]).toMatch(/^a substitution in the command exited with status 1: gzip: .*absent.gz/);
    expect(stderr).toMatch(/a substitution of the mapper .* exited with status 1[^]*gzip: .*absent.gz/);
    expect([status, box.list()]).toEqual([1, ['in']]);
  });

  test("is the command's own affair in Hadoop Streaming", async () => {
    const box = workbench({ in: 'a\n' });
    const mapper = 'bash -c "false | cat; cat - <(false)"';
    const { status } = await box.mr(['streaming', '-input', 'in', '-output', 'o', '-mapper', mapper]);
    expect([status, box.read('o/part-00000')]).toEqual([0, 'a\t\n']);
  });
});
