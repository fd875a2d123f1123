import { randomRecords } from '../data/records.ts';
import { dictionaryText, repeated } from '../data/text.ts';
import { type Bar, faster } from '../harness/bars.ts';
import type { Case, Command, Contender, Context, Suite } from '../harness/suite.ts';
import { run, runModule } from '../peers/mr.ts';
import { onSpark, rddWordCount } from '../peers/spark-cluster.ts';
import { hashCount, stableSortByKey } from '../peers/unix.ts';

const COPIES = 5;
const text = ({ scale }: Context): string => repeated(dictionaryText(scale), COPIES);
const records = ({ scale }: Context): string => randomRecords(5e6 * scale);

function bothRunners(command: (context: Context) => Command): Contender[] {
  return [
    { name: 'mr-spark', command: (context) => onSpark(command(context)) },
    { name: 'mr-local', command },
  ];
}

const OVERHEAD: Bar = {
  text: 'mr-spark: time added to mr-local',
  of: ['mr-spark', 'mr-local'],
  figure: (onCluster, local) => onCluster.wallSeconds - local.wallSeconds,
  unit: ' s',
};

const cases: Case[] = [
  {
    name: 'spark-wordcount',
    title: 'Word count of 1 GB on Spark',
    runs: 1,
    reference: ({ scale }) => hashCount(dictionaryText(scale), COPIES),
    contenders: [
      ...bothRunners((context) => runModule('wordcount', '--input', text(context))),
      { name: 'pyspark', command: (context) => rddWordCount(text(context)), check: 'lines', slow: true },
    ],
    bars: [faster('mr-spark', 'pyspark', 2), OVERHEAD],
  },
  {
    name: 'spark-sort',
    title: 'Sort 500 MB on Spark: all of it is shuffled',
    runs: 1,
    reference: (context) => stableSortByKey(records(context)),
    contenders: bothRunners((context) => run('--input', records(context))),
    bars: [OVERHEAD],
  },
  {
    name: 'spark-start',
    title: 'Sort ten lines on Spark: the fixed cost',
    runs: 1,
    reference: () => stableSortByKey(randomRecords(10)),
    contenders: bothRunners(() => run('--input', randomRecords(10))),
    bars: [OVERHEAD],
  },
];

export default { description: 'The Spark runner beside a local run and PySpark', cases } satisfies Suite;
