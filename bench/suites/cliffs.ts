// Awkward inputs, each beside a uniform one with as many records and bytes.
import { orderedRecords, randomRecords } from '../data/records.ts';
import { dictionaryText, pieces, randomWords } from '../data/text.ts';
import { within } from '../harness/bars.ts';
import type { Case, Contender, Suite } from '../harness/suite.ts';
import { run, runModule } from '../peers/mr.ts';
import { hashCount, stableSortByKey } from '../peers/unix.ts';

const CLIFF = 3;
const RECORDS = 1.5e6;
const WORDS = 3e6;

/** The budget is below the input's size, so that runs are spilled and merged. */
function sorting(name: string, input: (records: number) => string, ...args: string[]): Contender {
  return {
    name,
    command: ({ scale }) => run('--input', input(RECORDS * scale), '--memory', '128M', ...args),
    reference: ({ scale }) => stableSortByKey(input(RECORDS * scale)),
  };
}

function counting(name: string, input: (words: number) => string): Contender {
  return {
    name,
    command: ({ scale }) => runModule('wordcount', '--input', input(WORDS * scale)),
    reference: ({ scale }) => hashCount(input(WORDS * scale)),
  };
}

function cliffs(name: string, title: string, uniform: Contender, ...awkward: Contender[]): Case {
  return {
    name,
    title,
    contenders: [uniform, ...awkward],
    bars: awkward.map((c) => within(c.name, uniform.name, CLIFF)),
  };
}

const sortShapes = cliffs(
  'sort-shapes',
  'Sort 150 MB with --memory 128M: order, skew and many reducers',
  sorting('mr-uniform', randomRecords),
  sorting('mr-sorted', (n) => orderedRecords(n, 'ascending')),
  sorting('mr-reversed', (n) => orderedRecords(n, 'descending')),
  sorting('mr-all-equal', (n) => randomRecords(n, { sharedBytes: 10 })),
  sorting('mr-half-equal', (n) => randomRecords(n, { sharedBytes: 10, sharedEvery: 2 })),
  { ...sorting('mr-1000-reducers', randomRecords, '--reducers', '1000'), check: 'lines' },
);

const LONG_KEYS = { lineBytes: 120, keyBytes: 110 };

const longKeys = cliffs(
  'long-keys',
  'Sort 180 MB with --memory 128M: 110-byte keys, random or with the same first 100 bytes',
  sorting('mr-uniform', (n) => randomRecords(n, LONG_KEYS)),
  sorting('mr-shared-prefix', (n) => randomRecords(n, { ...LONG_KEYS, sharedBytes: 100 })),
);

const countShapes = cliffs(
  'count-shapes',
  'Count 3 million 12-byte words under a combiner; a uniform word comes about ten times',
  counting('mr-uniform', (n) => randomWords(n, 'ascii', 'repeating')),
  counting('mr-all-distinct', (n) => randomWords(n, 'ascii', 'distinct')),
  counting('mr-non-ascii', (n) => randomWords(n, 'non-ascii', 'repeating')),
);

const oneCopy = (scale: number): string => dictionaryText(scale / 5);

const smallFiles: Case = {
  name: 'small-files',
  title: 'Word count of 40 MB in one file and in 10,000',
  reference: ({ scale }) => hashCount(oneCopy(scale)),
  contenders: [
    { name: 'mr-one-file', command: ({ scale }) => runModule('wordcount-tasks', '--input', oneCopy(scale)) },
    {
      name: 'mr-small-files',
      command: ({ scale }) => runModule('wordcount-tasks', '--input', pieces(oneCopy(scale), Math.ceil(1e4 * scale))),
    },
  ],
  bars: [
    within('mr-small-files', 'mr-one-file', CLIFF),
    {
      text: 'mr-small-files: map tasks',
      of: ['mr-small-files'],
      figure: ({ metrics }) => metrics.mapTasks ?? NaN,
      unit: '',
      atMost: 100,
    },
  ],
};

export default {
  description: 'Awkward inputs beside uniform ones',
  cases: [sortShapes, longKeys, countShapes, smallFiles],
} satisfies Suite;
