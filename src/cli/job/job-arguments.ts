// The arguments that say which job to run, and how.
import path from 'node:path';
import type { Argv, Options } from 'yargs';
import { UsageError } from '../../base/errors.ts';
import type { FormatName } from '../../formats/formats.ts';
import { STDIN } from '../../input-split/list-inputs.ts';
import type { Program } from '../../runtime/code/program.ts';
import type { Command } from '../../operator/operators.ts';
import type { RunOptions } from '../../runtime/options.ts';
import { command } from '../../job/sources.ts';
import { runnerOf } from '../runner-arguments.ts';

const text = (describe: string): Options => ({ type: 'string', requiresArg: true, describe });
const flag = (describe: string): Options => ({ type: 'boolean', describe });

const JOB_OPTIONS = {
  mapper: text('A bash command line that reads lines and writes key<TAB>value lines'),
  combiner: text("A command that pre-reduces each map's sorted output"),
  reducer: text('A command that reads the lines sorted by key'),
  param: text('NAME=VALUE for context.params; repeatable'),
} as const;

const DATA_OPTIONS = {
  input: text('A file, directory or quoted glob; repeatable [default: stdin]'),
  output: text('A new directory for the part files [default: stdout]'),
  format: text('How to read the input: text, csv, tsv, jsonl or sequence [default: text]'),
  'output-format': text('text, csv or jsonl [default: text]'),
  compress: text('Compress the output: gzip, bzip2, deflate or zstd'),
  encoding: text("The input's encoding [default: utf-8]"),
  'skip-bad-records': text('Set aside up to N records that are malformed or make a function throw, or "all"'),
  rejects: text('A new file for those records [default: _rejects.jsonl in the output]'),
  reducers: text('Hash keys into N parts; 0 is map-only [default: one sorted part]'),
  overwrite: flag("Replace an earlier job's output once the new one is whole"),
} as const;

const CSV_OPTIONS = {
  delimiter: text('The character between fields, or "tab" [default: the one that the file shows]'),
  'skip-lines': text('Pass over N lines at the top of each file, such as a title'),
  columns: text('NAME,NAME,… for files that have no header'),
  quotes: flag('With --no-quotes, " is a character like any other'),
  trim: flag('Drop spaces around fields [default: if one follows each delimiter]'),
} as const;

const RECORD_OPTIONS = {
  'record-delimiter': text(String.raw`What ends a record in place of a line ending; \n, \t and \0 are understood`),
  'record-begin': text('With --record-end: each span between the two marks is a record, as in <page>'),
  'record-end': text('The mark that ends such a span'),
  'lines-per-task': text('Give each map task N lines'),
} as const;

const RESOURCE_OPTIONS = {
  workers: text('Threads; 0 uses the main one [default: one for each core]'),
  memory: text("The whole job's buffers, as in 256M [default: 128M for each worker]"),
  'split-size': text('The most input for one map task, as in 32M [default: by the input]'),
  'max-record-size': text('Refuse longer records [default: 256M]'),
  'tmp-dir': text('Where scratch files go [default: $TMPDIR]'),
  'compress-scratch': flag('Compress scratch files [default: if the input is over half the memory]'),
  'max-attempts': text('How often a task is tried [default: 4]'),
  'task-timeout': text('How long a task may show no progress, as in 30s; 0 is for ever [default: 10m]'),
  resume: flag('Keep finished tasks if the job dies, and use those of an earlier run'),
  report: text("Write the job's timeline, heaviest keys and advice to this HTML file"),
  quiet: { ...flag('Show only errors'), alias: 'q' },
} as const;

const CLUSTER_OPTIONS = {
  runner: text('Where tasks run: local or spark [default: local]'),
  master: text("Spark's master, as in spark://host:7077"),
  'spark-conf': text('NAME=VALUE for spark-submit; repeatable'),
} as const;

export type JobArguments = { readonly _: (string | number)[] } & Readonly<Record<string, unknown>>;

export function withJobOptions(parser: Argv): Argv {
  // The package of types lacks this method.
  return (parser as Argv & { usageConfiguration(settings: object): Argv })
    .usageConfiguration({ 'hide-types': true })
    .options({
      ...JOB_OPTIONS,
      ...DATA_OPTIONS,
      ...CSV_OPTIONS,
      ...RECORD_OPTIONS,
      ...RESOURCE_OPTIONS,
      ...CLUSTER_OPTIONS,
    })
    .group(Object.keys(JOB_OPTIONS), 'The job:')
    .group(Object.keys(DATA_OPTIONS), 'Input and output:')
    .group(Object.keys(CSV_OPTIONS), 'Reading CSV:')
    .group(Object.keys(RECORD_OPTIONS), 'Other records of text:')
    .group(Object.keys(RESOURCE_OPTIONS), 'Running it:')
    .group(Object.keys(CLUSTER_OPTIONS), 'On a cluster:');
}

function all(args: JobArguments, name: string): string[] {
  return args[name] === undefined ? [] : ([args[name]].flat() as string[]);
}

export function single(args: JobArguments, name: string): string | undefined {
  const values = all(args, name);
  if (values.length > 1) throw new UsageError(`--${name} was given ${values.length} times.`);
  return values[0];
}

/** What is not a number stays text, for the run to refuse by name. */
function count(args: JobArguments, name: string): number | undefined {
  const value = single(args, name);
  return (value !== undefined && /^\d+$/.test(value) ? Number(value) : value) as number | undefined;
}

function paramsOf(args: JobArguments): Record<string, string> {
  const pairs = all(args, 'param').map((pair) => {
    const cut = pair.indexOf('=');
    if (cut < 1) throw new UsageError(`--param takes NAME=VALUE, not "${pair}".`);
    return [pair.slice(0, cut), pair.slice(cut + 1)] as const;
  });
  return Object.fromEntries(pairs);
}

export function programOf(args: JobArguments): Program {
  const commandOf = (name: string): Command | undefined => {
    const line = single(args, name);
    return line === undefined ? undefined : command(line);
  };
  const [mapper, combiner, reducer] = ['mapper', 'combiner', 'reducer'].map(commandOf);
  const [module, ...others] = args._.map(String);
  const stray = module === undefined || /\.[cm]?[jt]sx?$/.test(module) ? others[0] : module;
  if (stray !== undefined) {
    throw new UsageError(
      `"${stray}" is not an option or a job module. Quote a command or glob, and give each input its own --input.`,
    );
  }
  if (module === undefined) {
    if (args.param !== undefined) {
      throw new UsageError('--param is for job modules. Commands get the environment: NAME=VALUE mr run …');
    }
    const inputs = [{ source: { kind: 'files', format: {} }, mapper } as const];
    return { description: { step: { inputs, shuffle: { order: {}, combiner, reducer } }, side: {} } };
  }
  if (mapper || combiner || reducer)
    throw new UsageError('give either a job module or --mapper, --combiner and --reducer.');
  return { module: path.resolve(module) };
}

const ESCAPES: Readonly<Record<string, string>> = { n: '\n', r: '\r', t: '\t', 0: '\0', '\\': '\\' };

export function runOptionsOf(args: JobArguments): RunOptions {
  const inputs = all(args, 'input');
  const output = single(args, 'output');
  return {
    input: inputs.length > 0 ? inputs : STDIN,
    output: output === '-' || output === '/dev/stdout' ? undefined : output,
    params: paramsOf(args),
    format: single(args, 'format') as FormatName | undefined,
    outputFormat: single(args, 'output-format') as FormatName | undefined,
    compress: single(args, 'compress') as RunOptions['compress'],
    encoding: single(args, 'encoding'),
    recordDelimiter: single(args, 'record-delimiter')?.replaceAll(/\\[nrt0\\]/g, (escape) => ESCAPES[escape[1]!]!),
    recordBegin: single(args, 'record-begin'),
    recordEnd: single(args, 'record-end'),
    linesPerTask: count(args, 'lines-per-task'),
    delimiter: single(args, 'delimiter'),
    skipLines: count(args, 'skip-lines'),
    columns: single(args, 'columns')
      ?.split(',')
      .map((name) => name.trim()),
    quotes: args.quotes as boolean | undefined,
    trim: args.trim as boolean | undefined,
    skipBadRecords: count(args, 'skip-bad-records'),
    rejects: single(args, 'rejects'),
    reducers: count(args, 'reducers'),
    overwrite: args.overwrite === true,
    workers: count(args, 'workers'),
    runner: runnerOf({ runner: single(args, 'runner'), master: single(args, 'master'), conf: all(args, 'spark-conf') }),
    memory: single(args, 'memory'),
    splitSize: single(args, 'split-size'),
    maxRecordSize: single(args, 'max-record-size'),
    tmpDir: single(args, 'tmp-dir'),
    compressScratch: args['compress-scratch'] as boolean | undefined,
    maxAttempts: count(args, 'max-attempts'),
    taskTimeout: single(args, 'task-timeout'),
    resume: args.resume === true,
    report: single(args, 'report'),
  };
}
