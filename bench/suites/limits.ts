// Memory where one key or one record is far larger than the budget.
import fs from 'node:fs';
import { dataSet, appendLines } from '../data/generate.ts';
import { rssAtMost } from '../harness/bars.ts';
import { shell } from '../harness/commands.ts';
import type { Case, Contender, Suite } from '../harness/suite.ts';
import { run, runModule } from '../peers/mr.ts';

const VALUES = 50e6;
const BUDGET = ['--memory', '128M'];
const SUM = `mawk -F '\\t' '{ total += $NF } END { printf "all\\t%.0f\\n", total }'`;

function numbers(count: number, kind: 'equal' | 'different'): string {
  return dataSet(`numbers-${kind}-${count}`, (file) =>
    appendLines(file, count, (n) => (kind === 'equal' ? '1' : String(n))),
  );
}

function summing(name: string, share: number, kind: 'equal' | 'different', by: 'functions' | 'commands'): Contender {
  const input = (scale: number): string => numbers(Math.ceil(VALUES * share * scale), kind);
  return {
    name,
    command: ({ scale }) =>
      by === 'functions'
        ? runModule('one-key', '--input', input(scale), ...BUDGET)
        : run('--mapper', `mawk '{ print "all\\t" $0 }'`, '--reducer', SUM, '--input', input(scale), ...BUDGET),
    reference: ({ scale }) => shell(`${SUM} "$1"`, input(scale)),
  };
}

const hotKeys = [
  summing('mr-a-fifth', 0.2, 'different', 'functions'),
  summing('mr-different', 1, 'different', 'functions'),
  summing('mr-equal', 1, 'equal', 'functions'),
  summing('mr-commands', 1, 'different', 'commands'),
];

const oneKey: Case = {
  name: 'one-key',
  title: 'Sum 50 million values of one key, with no combiner and --memory 128M',
  contenders: hotKeys,
  bars: hotKeys.map(({ name }) => rssAtMost(name, 400)),
  runs: 1,
};

/** A hole in a file takes no room, and has no line break. */
function endlessLine(): string {
  return dataSet('endless-line', (file) => {
    fs.writeFileSync(file, 'first\n');
    fs.truncateSync(file, 8e9);
  });
}

const longRecord: Case = {
  name: 'long-record',
  title: 'Refuse a record of 8 GB, past the limit of 256 MiB',
  contenders: [
    {
      name: 'mr',
      command: () =>
        shell('{ "$@" 2>&1 || true; } | grep -o "at offset [0-9]*"', ...run('--input', endlessLine()).argv),
    },
  ],
  reference: () => shell('echo at offset 6'),
  bars: [rssAtMost('mr', 450)],
  runs: 1,
};

export default { description: 'Memory under one huge key or record', cases: [oneKey, longRecord] } satisfies Suite;
