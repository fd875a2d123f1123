import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Bench } from 'tinybench';
import { Arena } from '../../src/bytes/arena.ts';
import { BatchBuilder } from '../../src/bytes/batch-builder.ts';
import { BATCH_CAPACITY, Batch } from '../../src/bytes/batch.ts';
import { Heap, type Region } from '../../src/bytes/heap.ts';
import { writeKey } from '../../src/bytes/key-encoder.ts';
import { emptyShape } from '../../src/bytes/key-shape.ts';
import { FIRST_TAB, keySplitter } from '../../src/bytes/lines.ts';
import { writeValue } from '../../src/bytes/values.ts';
import { addingFold } from '../../src/combiner/aggregator.ts';
import { sum } from '../../src/combiner/built-in.ts';
import { FoldTable } from '../../src/combiner/fold-table.ts';
import { tallyOf } from '../../src/combiner/tallies.ts';
import { ShuffleKeys } from '../../src/map/shuffle-keys.ts';
import { SortBuffer } from '../../src/map/sort-buffer.ts';
import { Merger } from '../../src/shuffle/merger.ts';
import { partitionSlice } from '../../src/shuffle/run-file.ts';
import { Counters } from '../../src/operator/counters.ts';
import { Pulse } from '../../src/operator/pulse.ts';
import { randomRecords } from '../data/records.ts';
import { figure, table } from '../harness/markdown.ts';
import { BUILD, ROOT } from '../harness/places.ts';
import type { CustomSuite, Options } from '../harness/suite.ts';

const MEMORY_BYTES = 128 * 2 ** 20;
const ONE_PARTITION = { flags: 0, partitions: 1 };
const MERGED_RUNS = 16;

interface Sample {
  readonly heap: Heap;
  readonly bytes: Region;
  readonly text: Buffer;
  readonly lines: readonly string[];
  readonly dir: string;
}

/** The kernel and the ordinary JavaScript for the same work. Both return a figure that must agree. */
type Contest = Record<'kernel' | 'plain', () => unknown>;

function* recordsOf({ heap, bytes }: Sample, batch: Batch): Generator<Batch> {
  const end = bytes.address + bytes.bytes.length;
  for (let start = bytes.address; start < end;) {
    batch.count = heap.kernels.scanLines(start, start, end, 0, batch.address, BATCH_CAPACITY);
    start = heap.kernels.stoppedAt();
    yield batch;
  }
}

function scan(sample: Sample): Contest {
  const batch = new Batch(sample.heap);
  return {
    kernel() {
      let lines = 0;
      for (const { count } of recordsOf(sample, batch)) lines += count;
      return lines;
    },
    plain: () => sample.text.toString('latin1').split('\n').length - 1,
  };
}

function sort(sample: Sample): Contest {
  const { heap } = sample;
  const [batch, arena, splitKeys] = [new Batch(heap), new Arena(heap, MEMORY_BYTES, 0), keySplitter(heap, FIRST_TAB)];
  const [ends, counters] = [heap.allocateWords(1).address, heap.allocateWords(4096).address];
  return {
    kernel() {
      arena.clear();
      for (const lines of recordsOf(sample, batch)) {
        splitKeys(lines);
        heap.kernels.addRecords(arena.address, lines.address, 0, lines.count, 0, 1);
      }
      const sorted = heap.kernels.sortRecords(arena.address, 1, ends, counters);
      heap.kernels.listSorted(arena.address, sorted + (arena.records >> 1) * 16, 1, batch.address);
      return `${batch.key(0).toString()}${batch.value(0).toString()}`;
    },
    plain: () => sample.lines.toSorted()[sample.lines.length >> 1],
  };
}

function combine({ lines }: Sample): Contest {
  // A new string each time, as from a mapper: V8 would remember an old one's hash.
  const wordOf = (index: number): string => lines[index % (lines.length >> 2)]!.slice(0, 8);
  const heap = new Heap();
  return {
    async kernel() {
      let keys = 0;
      const output = { write: (batch: Batch) => void (keys += batch.count), close: async () => keys };
      heap.reset();
      const folds = new FoldTable(
        heap,
        MEMORY_BYTES,
        addingFold(sum, tallyOf(sum)),
        new ShuffleKeys({}, 1),
        output,
        String,
      );
      for (let index = 0; index < lines.length; index++) folds.emit(wordOf(index), 1);
      return folds.close();
    },
    plain() {
      const counts = new Map<string, number>();
      for (let index = 0; index < lines.length; index++) {
        const word = wordOf(index);
        counts.set(word, (counts.get(word) ?? 0) + 1);
      }
      return counts.size;
    },
  };
}

async function merge(sample: Sample): Promise<Contest> {
  const { heap, dir, lines } = sample;
  const limits = { memoryBytes: MEMORY_BYTES, maxRecordBytes: MEMORY_BYTES, compressRuns: false };
  const scope = { ...limits, heap, dir, counters: new Counters(), pulse: new Pulse(), notify(): void {} };
  const buffer = new SortBuffer(scope, ONE_PARTITION, (lines.length * 150) / MERGED_RUNS, false);
  for (const batch of recordsOf(sample, new Batch(heap))) buffer.write(batch);
  const runs = await buffer.close();
  let taken = 0;
  const sortedLines = runs.flatMap(({ records }) => lines.slice(taken, (taken += records)).toSorted());
  const mergeHeap = new Heap();
  return {
    kernel() {
      mergeHeap.reset();
      const slices = runs.map((run) => partitionSlice(run, 0));
      const merger = new Merger(mergeHeap, slices, {}, () => {});
      let last = '';
      for (let batch = merger.next(); batch; batch = merger.next()) last = batch.key(batch.count - 1).toString();
      return last;
    },
    // V8's sort finds sorted runs and merges them.
    plain: () => sortedLines.toSorted().at(-1),
  };
}

function encode({ heap, lines }: Sample): Contest {
  const pairs = lines.map((line, index) => [[line.slice(0, 10), index % 500], { hits: 1, bytes: index }] as const);
  const [builder, shape, bytes] = [new BatchBuilder(heap), emptyShape('the key'), Buffer.alloc(256)];
  return {
    kernel() {
      let written = 0;
      for (const [key, value] of pairs) {
        builder.clear();
        writeKey(builder, key, shape);
        writeValue(builder, value);
        if (builder.position > 0) written++;
      }
      return written;
    },
    plain: () => pairs.reduce((written, pair) => written + Math.sign(bytes.write(JSON.stringify(pair))), 0),
  };
}

const CONTESTS: Record<string, [peer: string, prepare: (sample: Sample) => Contest | Promise<Contest>]> = {
  scan: ['String.split', scan],
  sort: ['Array.sort', sort],
  combine: ['Map', combine],
  merge: ['Array.sort on runs', merge],
  encode: ['JSON.stringify', encode],
};

async function measure(name: string, sample: Sample, runs: number): Promise<string[]> {
  const [peer, prepare] = CONTESTS[name]!;
  const { kernel, plain } = await prepare(sample);
  if ((await kernel()) !== (await plain())) throw new Error(`${name}: the kernel and ${peer} disagree`);
  const bench = new Bench({ time: 0, iterations: runs, warmupTime: 0, warmupIterations: 2, throws: true });
  const tasks = await bench.add('kernel', kernel).add('plain', plain).run();
  const [ours, theirs] = tasks.map(({ result }) =>
    'latency' in result ? (result.latency.p50 * 1e6) / sample.lines.length : NaN,
  );
  return [name, figure(ours!), peer, figure(theirs!), `${figure(theirs! / ours!)}×`];
}

async function run({ only, runs = 7, scale }: Options): Promise<string> {
  // The engine looks for its kernels beside the code that loads them.
  for (const dir of [BUILD, path.join(BUILD, 'suites')]) {
    fs.copyFileSync(path.join(ROOT, 'dist/kernels.wasm'), path.join(dir, 'kernels.wasm'));
  }
  const text = fs.readFileSync(randomRecords(5e5 * Math.min(1, scale)));
  const lines = text.toString('latin1').trimEnd().split('\n');
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), 'bench-kernels-'));
  const rows: string[][] = [];
  try {
    for (const name of Object.keys(CONTESTS).filter((known) => only.length === 0 || only.includes(known))) {
      const heap = new Heap();
      rows.push(await measure(name, { heap, bytes: heap.copyOf(text), text, lines, dir }, runs));
    }
  } finally {
    fs.rmSync(dir, { recursive: true });
  }
  const header = ['Kernel', 'ns per record', 'Plain JavaScript', 'ns per record', 'Speed over it'];
  return `### Kernels on ${lines.length.toLocaleString('en')} records of 100 bytes, medians of ${runs}\n\n${table(header, rows)}`;
}

export default { description: 'The kernels, beside plain JavaScript, with tinybench', run } satisfies CustomSuite;
