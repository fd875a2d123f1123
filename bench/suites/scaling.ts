import { randomRecords } from '../data/records.ts';
import { dictionaryText, repeated } from '../data/text.ts';
import { type Bar, faster, rssAtMost, within } from '../harness/bars.ts';
import { mainThreadShare, watchMainThread } from '../harness/main-thread.ts';
import type { Case, Contender, Suite } from '../harness/suite.ts';
import { run, runModule } from '../peers/mr.ts';
import { hashCount, sortLines } from '../peers/unix.ts';

const BUDGET_MIB = 256;
const BUDGET = ['--memory', `${BUDGET_MIB}M`];

function counting(name: string, copies: number, ...args: string[]): Contender {
  const input = (scale: number): string =>
    copies === 1 ? dictionaryText(scale) : repeated(dictionaryText(scale), copies);
  return {
    name,
    command: ({ scale }) => watchMainThread(runModule('wordcount', '--input', input(scale), ...args)),
    reference: ({ scale }) => hashCount(dictionaryText(scale), copies),
  };
}

function sorting(name: string, records: number): Contender {
  return {
    name,
    command: ({ scale }) => watchMainThread(run('--input', randomRecords(records * scale), ...BUDGET)),
    reference: ({ scale }) => sortLines(randomRecords(records * scale)),
  };
}

const TENFOLD_BARS: Bar[] = [
  within('mr-10x', 'mr-1x', 12),
  rssAtMost('mr-10x', Math.floor((BUDGET_MIB * 2 ** 20) / 1e6) + 200),
  mainThreadShare('mr-1x'),
  mainThreadShare('mr-10x'),
];

const cases: Case[] = [
  {
    name: 'workers',
    title: 'Word count of 200 MB on one worker and on two',
    contenders: [counting('mr-1-worker', 1, '--workers', '1'), counting('mr-2-workers', 1, '--workers', '2')],
    bars: [faster('mr-2-workers', 'mr-1-worker', 1.7), mainThreadShare('mr-2-workers')],
  },
  {
    name: 'wordcount-10x',
    title: 'Word count of 200 MB and of 2 GB with --memory 256M',
    contenders: [counting('mr-1x', 1, ...BUDGET), counting('mr-10x', 10, ...BUDGET)],
    bars: TENFOLD_BARS,
  },
  {
    name: 'sort-10x',
    title: 'Sort 500 MB and 5 GB with --memory 256M',
    contenders: [sorting('mr-1x', 5e6), sorting('mr-10x', 5e7)],
    bars: TENFOLD_BARS,
  },
];

export default { description: 'More workers, and ten times the input', cases } satisfies Suite;
