// Linux only: each disk is a tmpfs in a mount namespace of the test's own.
import { expect, test } from 'vitest';
import { expectClearError } from '../faults/support.ts';
import { sandbox } from '../support/sandbox.ts';

const INPUT = Array.from({ length: 300_000 }, (_, n) => `${n}\n`).join('');

/** Runs the script with a disk at small/, and prints what is on it afterwards. */
function withSmallDisk(mountOptions: string, script: string) {
  const box = sandbox({
    in: INPUT,
    'small/.keep': '',
    script: `mount -t tmpfs -o ${mountOptions} none small || exit 99\n${script}\nstatus=$?; find small -mindepth 1 | sort; exit $status`,
  });
  return box.sh('unshare --map-root-user --mount bash script');
}

test.for([
  ['a sort', '--input in'],
  ['a command', '--input in --mapper cat'],
  ['the standard input', '< in'],
  ['a job that could be resumed', '--input in --resume; status=$?; rm -r small/mr-resume-*; (exit $status)'],
])('a full scratch disk in %s is named and cleared', async ([, args]) => {
  const outcome = await withSmallDisk('size=512k', `mr run --tmp-dir small --output out ${args}`);
  expectClearError(outcome, /the disk is full in \S+\/small\/.*--tmp-dir/);
  expect(outcome.stdout).toBe('');
});

test.for([2, 4, 6, 8, 9])('so is one with only %i inodes', async (inodes) => {
  const outcome = await withSmallDisk(`nr_inodes=${inodes}`, 'mr run --tmp-dir small --input in --mapper cat');
  expectClearError(outcome, / in \S+\/small\b.*--tmp-dir/);
  expect(outcome.stderr).toMatch(/disk is full|No space left/);
  expect(outcome.stdout).toBe('');
});

test.for(['512k', '2500k'])('an output disk of %s that fills keeps the old output', async (size) => {
  const script = `echo old | mr run -q --output small/out
    mr run --input in --output small/out --overwrite --workers 2; status=$?; cat small/out/*; (exit $status)`;
  const outcome = await withSmallDisk(`size=${size}`, script);
  expectClearError(outcome, /the disk is full in \S+\/small\/.*--output/);
  expect(outcome.stdout).toBe('old\nsmall/out\nsmall/out/_SUCCESS\nsmall/out/part-00000\n');
});

test('a standard output on a full disk fails the job', async () => {
  expectClearError(
    await withSmallDisk('size=64k', 'head -n 20000 in | mr run > small/result'),
    /standard output.*ENOSPC/,
  );
});

test('a mount point is refused as the output before any work', async () => {
  expectClearError(
    await withSmallDisk('size=1m', 'mr run --input in --output small --overwrite'),
    /^mr: .*mount point/,
  );
});

test('5,000 files and 500 reducers of commands need under 256 descriptors', async () => {
  const lines = Array.from({ length: 5000 }, (_, n) => `key${n}\t${n}\n`);
  const box = sandbox(Object.fromEntries(lines.map((line, n) => [`in/${n}`, line])));
  const job = '--mapper cat --reducer cat --reducers 500 --max-attempts 1';
  const outcome = await box.sh(`ulimit -n 256; mr run ${job} --input in --output out && cat out/part-*`);
  expect(outcome.status, outcome.stderr).toBe(0);
  expect(box.list('out')).toHaveLength(501);
  expect(outcome.stdout.split(/(?<=\n)/).sort()).toEqual(lines.sort());
});
