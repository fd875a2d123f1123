// Jobs made only of library classes run on Hadoop's client jars too, so their files can be compared byte for byte.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { IO, LIB, define, partsIn, randomIntegers } from '../../hadoop/support.ts';
import { sandbox } from '../../support/sandbox.ts';
import { javaArguments } from './real-hadoop.ts';

const MAPRED = 'org.apache.hadoop.mapred.';
const random = randomIntegers(7);
const pick = (choices: string[]) => choices[random(choices.length)];
const lines = (count: number, line: (index: number) => string) =>
  Array.from({ length: count }, (_, i) => `${line(i)}\n`).join('');

const words = lines(300, () =>
  lines(random(6), () => pick(['the', 'tide', 'é', '日本', '😀', 'GET /a/b?x=1', 'a-b', '[x]', 'Tide'])).replaceAll(
    '\n',
    ' ',
  ),
);
const large = lines(60_000, (i) => `${i}\t${random(1e9)}`);
const pack =
  'import bz2, sys; d = sys.stdin.buffer.read(); sys.stdout.buffer.write(bz2.compress(d[:400000], 1) + bz2.compress(d[400000:], 1))';

const FILES = {
  words,
  large,
  'large.bz2': execFileSync('python3', ['-c', pack], { input: large }),
  'small.bz2': execFileSync('python3', ['-c', pack], { input: words }),
  endings: `\uFEFF${lines(200, (i) => 'x'.repeat(random(9)) + pick(['', '\r', `\r${i}`]))}`,
  fields: lines(500, (i) => `${pick(['a', 'b', 'ab', ''])}:${(random(4000) - 2000) / 8}:${i}\t${i}`),
  bytes: Buffer.from(
    lines(
      500,
      (i) =>
        `${lines(random(5), () => pick(['a', ':', '\xc3\xa9', '\xff', '\xed\xa0\x80', '\xe6\x97', '\xf0\x9f'])).replaceAll('\n', '')}${i}\tv`,
    ),
    'latin1',
  ),
  table: lines(100, (i) => [`k${i}`, ...Array.from({ length: random(6) }, () => pick(['x', 'yy', '']))].join(',')),
  totals: lines(600, () => {
    const type = pick([
      'LongValueSum',
      'LongValueMax',
      'LongValueMin',
      'StringValueMax',
      'StringValueMin',
      'UniqValueCount',
      'ValueHistogram',
      'DoubleValueSum',
    ]);
    return `${type}:${pick(['a', 'b', 'c:d'])}\t${type === 'DoubleValueSum' ? random(1e9) / 64 : random(40) - 20}`;
  }),
};

const types = (key: string, value: string) => ({
  'mapreduce.job.output.key.class': IO + key,
  'mapreduce.job.output.value.class': IO + value,
});
const keyValue = { 'mapred.input.format.class': `${MAPRED}KeyValueTextInputFormat`, ...types('Text', 'Text') };
const mapOnly = { 'mapreduce.job.reduces': 0 };
const splitsOf = (bytes: number) => ({
  'mapreduce.input.fileinputformat.split.minsize': bytes,
  'fs.local.block.size': bytes,
  'fs.file.impl.disable.cache': true,
});
const counting = (mapper: string) => ({
  'mapred.mapper.class': LIB + mapper,
  'mapred.reducer.class': `${LIB}LongSumReducer`,
  'mapreduce.job.reduces': 3,
  ...types('Text', 'LongWritable'),
});
const partitioned = (options: string) => ({
  ...keyValue,
  'mapred.partitioner.class': `${LIB}KeyFieldBasedPartitioner`,
  'mapreduce.partition.keypartitioner.options': options,
  'mapreduce.map.output.key.field.separator': ':',
  'mapreduce.job.reduces': 7,
});
const sorted = (options: string) => ({
  ...partitioned('-k1,1'),
  'mapreduce.job.output.key.comparator.class': `${LIB}KeyFieldBasedComparator`,
  'mapreduce.partition.keycomparator.options': options,
});
const selecting = (map: string, reduce: string) => ({
  ...types('Text', 'Text'),
  'mapred.mapper.class': `${LIB}FieldSelectionMapReduce`,
  'mapred.reducer.class': `${LIB}FieldSelectionMapReduce`,
  'mapreduce.fieldsel.data.field.separator': ',',
  'mapreduce.fieldsel.map.output.key.value.fields.spec': map,
  'mapreduce.fieldsel.reduce.output.key.value.fields.spec': reduce,
});

type Job = [input: string, properties: Record<string, string | number | boolean>];

const JOBS: Job[] = [
  ['endings', { ...mapOnly, ...splitsOf(97) }],
  [
    'endings',
    {
      ...mapOnly,
      'mapred.input.format.class': `${LIB}NLineInputFormat`,
      'mapreduce.input.lineinputformat.linespermap': 37,
    },
  ],
  ['words', { ...mapOnly, ...splitsOf(500), 'textinputformat.record.delimiter': 'tide' }],
  [
    'words',
    {
      'mapreduce.job.reduces': 3,
      'mapreduce.job.output.key.comparator.class': `${IO}LongWritable$DecreasingComparator`,
    },
  ],
  ['large.bz2', { ...mapOnly, ...keyValue, ...splitsOf(50_000) }],
  ['small.bz2', { ...mapOnly, ...keyValue, ...splitsOf(200) }],
  ['words', { ...counting('TokenCountMapper'), 'mapred.combiner.class': `${LIB}LongSumReducer` }],
  ...[
    String.raw`\w+`,
    String.raw`(?i)\btide\b`,
    String.raw`[\w-/]+\?\p{Alpha}=`,
    String.raw`\Q[x]\E|[^\s\p{ASCII}]`,
    String.raw`[a-z&&[^t]]{2}|\-.`,
  ].map((regex): Job => ['words', { ...counting('RegexMapper'), 'mapreduce.mapper.regex': regex }]),
  ['words', { ...mapOnly, 'mapred.mapper.class': `${LIB}InverseMapper` }],
  ...['', '-k1,1', '-k2 -k1.2,1.3'].map((options): Job => ['bytes', partitioned(options)]),
  ...['-k2,2nr -k3,3n', '-k1,1r -k2,2n -k3', '-r', '-k2.2,2.3 -k3nr'].map((options): Job => [
    'fields',
    sorted(options),
  ]),
  ...[
    ['0:1-', '0:2,1,3-'],
    ['0,2:4,1-2', '1-3:'],
    [':0-', ':0,1'],
  ].map(([map, reduce]): Job => ['table', selecting(map, reduce)]),
  [
    'totals',
    { ...keyValue, 'mapred.reducer.class': `${LIB}aggregate.ValueAggregatorReducer`, 'mapreduce.job.reduces': 2 },
  ],
];

const inputAndOutput = (input: string, output: string) => ({
  'mapred.input.dir': input,
  'mapred.output.dir': output,
  'mapreduce.job.maps': 1,
});

async function runBoth(
  box: ReturnType<typeof sandbox>,
  jobs: Job[],
  name: string,
  inputOf = (input: string, _by: string) => input,
) {
  const script = jobs.map(([input, properties], i) =>
    Object.entries({ ...inputAndOutput(inputOf(input, 'hadoop'), `hadoop/${name}${i}`), ...properties })
      .map((entry) => entry.join('='))
      .join('\x01'),
  );
  const java = await box.start('java', [...javaArguments('RealJobs.java'), box.tmp], { input: script.join('\n') }).done;
  expect(java.status, java.stderr).toBe(0);
  for (const [i, [input, properties]] of jobs.entries()) {
    const run = await box.mr([
      'streaming',
      ...define({ ...inputAndOutput(inputOf(input, 'mr'), `mr/${name}${i}`), ...properties }),
    ]);
    expect(run.status, run.stderr).toBe(0);
  }
}

function expectSameParts(box: ReturnType<typeof sandbox>, jobs: Job[], name: string) {
  for (const [i, job] of jobs.entries()) {
    const expected = partsIn(box.at(`hadoop/${name}${i}`), 'latin1');
    expect(expected.join(''), JSON.stringify(job)).not.toBe('');
    const ours = partsIn(box.at(`mr/${name}${i}`), 'latin1');
    expect
      .soft(
        ours.map((part) => part.length),
        JSON.stringify(job),
      )
      .toEqual(expected.map((part) => part.length));
    expect.soft(ours.join('\0') === expected.join('\0'), JSON.stringify(job)).toBe(true);
  }
}

test("splits, partitions, orders and library classes give Hadoop's files", async () => {
  const box = sandbox(FILES);
  await runBoth(box, JOBS, 'job');
  expectSameParts(box, JOBS, 'job');
});

test("Hadoop and mr read each other's sequence files and compressed text", async () => {
  const box = sandbox(FILES);
  const compressed = (codec: string, type: string) => ({
    'mapred.output.compress': true,
    'mapred.output.compression.codec': `${IO}compress.${codec}`,
    'mapred.output.compression.type': type,
  });
  const sequence = { ...mapOnly, 'mapred.output.format.class': `${MAPRED}SequenceFileOutputFormat` };
  const writes: Job[] = [
    ['large', sequence],
    ['words', { ...sequence, ...compressed('DefaultCodec', 'RECORD') }],
    ...['DefaultCodec', 'GzipCodec', 'BZip2Codec'].map((codec): Job => [
      'large',
      { ...sequence, ...compressed(codec, 'BLOCK') },
    ]),
    ['large', { ...mapOnly, ...compressed('BZip2Codec', 'BLOCK') }],
  ];
  await runBoth(box, writes, 'written');
  const reads = writes.map((_, i): Job => {
    const format = i < 5 ? 'SequenceFileAsTextInputFormat' : 'KeyValueTextInputFormat';
    return [`written${i}`, { ...keyValue, ...splitsOf(150_000), 'mapred.input.format.class': MAPRED + format }];
  });
  await runBoth(box, reads, 'read', (input, by) => `${by === 'mr' ? 'hadoop' : 'mr'}/${input}`);
  expectSameParts(box, reads, 'read');

  const splitting = reads
    .slice(0, 3)
    .map(([input, properties]): Job => [`hadoop/${input}`, { ...properties, ...mapOnly }]);
  await runBoth(box, splitting, 'split');
  expectSameParts(box, splitting, 'split');
});
