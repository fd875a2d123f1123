// What Hadoop's key-field comparator and partitioner cost, beside the same job in plain byte order.
import { appendLines, dataSet, randomIntegers } from '../data/generate.ts';
import { within } from '../harness/bars.ts';
import { mr, shell } from '../harness/commands.ts';
import type { Case, Contender, Suite } from '../harness/suite.ts';
import { SORT } from '../peers/unix.ts';

const RECORDS = 6e6;
const BAR = 1.5;

/** `user TAB score TAB note`. The note follows from the key, so that any order of equal keys gives the same bytes. */
function scores(records: number, users: number): string {
  return dataSet(`scores-${records}-${users}`, (file) => {
    const random = randomIntegers('scores');
    appendLines(file, records, () => {
      const [user, score] = [random(users), random(2e6) - 1e5];
      return `user${user}\t${score}\tgame ${Math.abs(user + score) % 9973}`;
    });
  });
}

function streaming(name: string, users: number, properties: string[], sortKeys: string): Contender {
  const input = (scale: number): string => scores(Math.ceil(RECORDS * scale), users);
  const definitions = ['stream.num.map.output.key.fields=2', ...properties].flatMap((property) => ['-D', property]);
  const job = ['-mapper', 'cat', '-reducer', 'cat', '-output', 'out', '--workers', '2'];
  return {
    name,
    command: ({ scale }) => mr('streaming', ...definitions, '-input', input(scale), ...job),
    reference: ({ scale }) => shell(`${SORT} -t '\t' ${sortKeys} "$1"`, input(scale)),
  };
}

const KEY_FIELDS = [
  'mapreduce.job.output.key.comparator.class=org.apache.hadoop.mapred.lib.KeyFieldBasedComparator',
  'mapreduce.partition.keycomparator.options=-k1,1 -k2,2nr',
];

function comparator(name: string, users: number): Case {
  return {
    name,
    title: `Sort 6 million scores of ${users.toLocaleString('en')} users through cat: plain order and -k1,1 -k2,2nr`,
    contenders: [
      streaming('mr-plain', users, [], '-k1,2'),
      streaming('mr-key-fields', users, KEY_FIELDS, '-k1,1 -k2,2nr'),
    ],
    bars: [within('mr-key-fields', 'mr-plain', BAR)],
  };
}

const TWO_REDUCERS = 'mapreduce.job.reduces=2';
const BY_USER = [
  'mapred.partitioner.class=org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner',
  'mapreduce.partition.keypartitioner.options=-k1,1',
];

const secondarySort: Case = {
  name: 'secondary-sort',
  title: 'The same for 100,000 users into two reducers, with the key-field partitioner too',
  contenders: [
    { ...streaming('mr-plain', 1e5, [TWO_REDUCERS], '-k1,2'), check: 'lines' },
    { ...streaming('mr-key-fields', 1e5, [TWO_REDUCERS, ...KEY_FIELDS, ...BY_USER], '-k1,2'), check: 'lines' },
  ],
  bars: [within('mr-key-fields', 'mr-plain', BAR)],
};

export default {
  description: "Hadoop's key-field comparator beside plain order",
  cases: [comparator('key-fields', 1e6), comparator('key-fields-few-users', 100), secondarySort],
} satisfies Suite;
