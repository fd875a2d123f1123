import os from 'node:os';
import path from 'node:path';
import { parseDuration } from '../base/duration.ts';
import { type CodecName, codecOfName, isCodecName } from '../formats/codecs/codecs.ts';
import { describe } from '../base/describe.ts';
import { ValueInspector } from '../bytes/value-rules.ts';
import { UsageError, errorMessage } from '../base/errors.ts';
import type { CsvOptions } from '../formats/csv/csv.ts';
import { FORMAT_NAMES, type FileFormat, type FormatName, checkFormatOptions, optionName } from '../formats/formats.ts';
import { type RecordOptions, checkRecordOptions } from '../formats/record-options.ts';
import type { Params } from '../operator/operators.ts';
import type { JobEvent } from '../report/events.ts';
import { machineCores, machineMemory, readSystemFile } from '../base/machine.ts';
import { type Paths, pathList, refuseUrl } from '../base/paths.ts';
import { type Size, parseSize } from '../base/sizes.ts';

/** Other hosts on which to run the tasks. Plain data, as `spark()` returns it. */
export interface RunnerChoice {
  readonly name: 'spark';
}

export interface CollectOptions extends CsvOptions, RecordOptions {
  /** What sources without a path of their own read. */
  readonly input?: Paths;
  /** Plain data, given to functions as `context.params`. */
  readonly params?: Params;
  /** Hashes keys into this many parts; 0 skips the last reduce. By default there is one sorted part. */
  readonly reducers?: number;
  /** Threads; by default one for each core. 0 runs the job in the calling thread. */
  readonly workers?: number;
  /** By default tasks run on this machine. */
  readonly runner?: RunnerChoice;
  /** For the whole job's buffers. */
  readonly memory?: Size;
  readonly splitSize?: Size;
  readonly maxRecordSize?: Size;
  readonly tmpDir?: string;
  /** Whether scratch files are compressed. By default they are when the input is large for the machine's memory. */
  readonly compressScratch?: boolean;
  /** `tsv` is CSV with tabs. */
  readonly format?: FormatName | 'sequence' | 'tsv';
  /** Up to this many records that cannot be parsed, or on which a mapper function throws, are set aside. */
  readonly skipBadRecords?: number | 'all';
  /** A new file for those records. By default `_rejects.jsonl` in the output. */
  readonly rejects?: string;
  readonly maxAttempts?: number;
  /** How long a task may show no progress: seconds, or text such as `10m`. 0 is for ever. */
  readonly taskTimeout?: number | string;
  /** An HTML or `.json` file for the job's timeline, keys and advice. `true` gives them only to `onEvent`. */
  readonly report?: string | boolean;
  readonly signal?: AbortSignal;
  readonly onEvent?: (event: JobEvent) => void;
}

export interface RunOptions extends CollectOptions {
  /** A directory that does not exist yet. */
  readonly output?: string;
  readonly outputFormat?: FormatName;
  /** Compresses each part, or what goes to the standard output. */
  readonly compress?: CodecName;
  /** Replaces an earlier job's output, once the new one is whole. */
  readonly overwrite?: boolean;
  /** Keeps finished tasks if the job is killed or fails, and uses those that an earlier run kept. */
  readonly resume?: boolean;
}

/** Options that have been checked, with their defaults. Plain data. */
export interface Settings {
  readonly cwd: string;
  readonly input: readonly string[] | undefined;
  /** Absolute. */
  readonly output: string | undefined;
  readonly params: Params;
  readonly reducers: number | undefined;
  readonly workers: number;
  readonly runner: RunnerChoice | undefined;
  readonly taskMemoryBytes: number;
  readonly splitBytes: number | undefined;
  readonly maxRecordBytes: number;
  readonly tmpDir: string;
  readonly compressScratch: boolean | undefined;
  readonly format: FileFormat;
  readonly outputFormat: FormatName;
  readonly compress: CodecName | undefined;
  /** `file` is absolute. */
  readonly rejects: { readonly limit: number; readonly file?: string } | undefined;
  readonly maxAttempts: number;
  readonly taskTimeoutMs: number;
  readonly overwrite: boolean;
  readonly resume: boolean;
  /** Absolute, if it is a file. */
  readonly report: string | boolean;
}

const KNOWN_OPTIONS: Record<keyof RunOptions, true> = {
  input: true,
  params: true,
  reducers: true,
  workers: true,
  runner: true,
  memory: true,
  splitSize: true,
  maxRecordSize: true,
  tmpDir: true,
  compressScratch: true,
  format: true,
  encoding: true,
  delimiter: true,
  skipLines: true,
  columns: true,
  quotes: true,
  trim: true,
  skipBadRecords: true,
  rejects: true,
  maxAttempts: true,
  taskTimeout: true,
  report: true,
  signal: true,
  onEvent: true,
  output: true,
  outputFormat: true,
  compress: true,
  recordDelimiter: true,
  recordBegin: true,
  recordEnd: true,
  linesPerTask: true,
  overwrite: true,
  resume: true,
};

const MEBIBYTE = 2 ** 20;
const DEFAULT_TASK_MEMORY = 128 * MEBIBYTE;
const MIN_TASK_MEMORY = 2048;
/** A task's heap is addressed with 32 bits, and must also hold its largest records several times. */
const MAX_TASK_MEMORY = 1024 * MEBIBYTE;
const DEFAULT_RECORD_BYTES = 256 * MEBIBYTE;
const MAX_RECORD_BYTES = 500 * MEBIBYTE;
const MAX_REDUCERS = 100_000;
const MAX_WORKERS = 1024;
const PROCESS_LIMITS = '/proc/self/limits';
const RESERVED_DESCRIPTORS = 48;
/** A thread's event loop, a command's pipes and the files being read. */
const DESCRIPTORS_PER_WORKER = 16;

function refuse(name: string, wanted: string, value: unknown): never {
  throw new UsageError(`${optionName(name)} must be ${wanted}, not ${describe(value)}.`);
}

function wholeNumber(name: string, value: unknown, least: number, most: number): number | undefined {
  if (value === undefined) return undefined;
  if (typeof value === 'number' && Number.isInteger(value) && value >= least && value <= most) return value;
  return refuse(name, `a whole number from ${least} to ${most}`, value);
}

function parseTimeout(value: number | string): number {
  return parseDuration(value, 's') ?? refuse('taskTimeout', 'seconds, or a time such as 500ms, 30s, 10m or 2h', value);
}

function formatName(name: string, value: string = 'text'): FormatName {
  return (
    FORMAT_NAMES.find((format) => format === String(value).toLowerCase()) ?? refuse(name, 'text, csv or jsonl', value)
  );
}

function codecName(value: string | undefined): CodecName | undefined {
  if (value === undefined) return undefined;
  const name = String(value).toLowerCase();
  const codec = isCodecName(name) ? name : codecOfName(`part.${name}`);
  if (codec === 'zstd' && !('createZstdCompress' in process.getBuiltinModule('node:zlib'))) {
    refuse('compress', 'gzip, bzip2 or deflate before Node 22.15', value);
  }
  return codec ?? refuse('compress', 'gzip, bzip2, deflate or zstd', value);
}

function directory(name: string, value: unknown): string {
  refuseUrl(value);
  return typeof value === 'string' && value !== '' ? path.resolve(value) : refuse(name, 'a path', value);
}

function runnerChoice(value: RunnerChoice | undefined): RunnerChoice | undefined {
  return value === undefined || value?.name === 'spark' ? value : refuse('runner', 'made by spark({ master })', value);
}

/** Other hosts must see the scratch files, and what they are sure to see is the output's directory. */
export function defaultTmpDir({ runner, output }: RunOptions): string {
  if (!runner) return os.tmpdir();
  return output === undefined ? process.cwd() : path.dirname(path.resolve(output));
}

function inputFormat(options: RunOptions): FileFormat {
  const given = String(options.format ?? 'text').toLowerCase();
  const name =
    ([...FORMAT_NAMES, 'sequence'] as const).find((known) => known === given.replace(/^tsv$/, 'csv')) ??
    refuse('format', 'text, csv, tsv, jsonl or sequence', options.format);
  const base = given === 'tsv' ? { name, delimiter: '\t' } : { name };
  return { ...base, ...checkFormatOptions(options), ...checkRecordOptions(options, name) };
}

function rejectsOf({ skipBadRecords, rejects, output }: RunOptions): Settings['rejects'] {
  const most = Number.MAX_SAFE_INTEGER;
  const limit = skipBadRecords === 'all' || skipBadRecords === Infinity ? most : (skipBadRecords ?? 0);
  if (!Number.isInteger(limit) || limit < 0) refuse('skipBadRecords', 'the most records to skip, or "all"', limit);
  if (rejects !== undefined && skipBadRecords === undefined) {
    throw new UsageError('rejects (--rejects) keeps skipped records, and none are without --skip-bad-records.');
  }
  if (rejects !== undefined) return { limit, file: directory('rejects', rejects) };
  if (limit === 0 || output !== undefined) return limit === 0 ? undefined : { limit };
  throw new UsageError(
    'skipped records need a place: name a file with rejects (--rejects), or give the job an output.',
  );
}

function plainParams(params: Params): Params {
  try {
    // Cloned as for a thread, where a Buffer arrives as a Uint8Array, so that nothing depends on `workers`.
    return structuredClone(new ValueInspector().copy(params));
  } catch (error) {
    throw new UsageError(`params must be plain data, since they go to other threads: ${errorMessage(error)}`);
  }
}

/** One for each core, if `ulimit -n` allows. Node raises the soft limit, which on macOS leaves none worth checking. */
function defaultWorkers(): number {
  const cores = machineCores();
  if (cores <= 4) return cores;
  const limit = /^Max open files +(\d+)/m.exec(readSystemFile(PROCESS_LIMITS))?.[1] ?? Infinity;
  return Math.max(1, Math.min(cores, Math.floor((Number(limit) - RESERVED_DESCRIPTORS) / DESCRIPTORS_PER_WORKER)));
}

export function resolveOptions(options: RunOptions): Settings {
  if (typeof options !== 'object' || options === null || Array.isArray(options)) {
    throw new UsageError(`a run takes options, such as { input: 'books' }, not ${describe(options)}.`);
  }
  if (options.signal && !('aborted' in Object(options.signal))) {
    throw new UsageError(`signal must be an AbortSignal, such as controller.signal, not ${describe(options.signal)}.`);
  }
  if (options.onEvent && typeof options.onEvent !== 'function') {
    throw new UsageError(`onEvent must be a function, not ${describe(options.onEvent)}.`);
  }
  const unknown = Object.keys(options).find((name) => !Object.hasOwn(KNOWN_OPTIONS, name));
  if (unknown)
    throw new UsageError(`there is no option "${unknown}". There are ${Object.keys(KNOWN_OPTIONS).join(', ')}.`);
  const workers = wholeNumber('workers', options.workers, 0, MAX_WORKERS) ?? defaultWorkers();
  const slots = Math.max(1, workers);
  const memory = parseSize(options.memory ?? Math.min(slots * DEFAULT_TASK_MEMORY, machineMemory() / 4), 'memory');
  return {
    cwd: process.cwd(),
    input: options.input === undefined ? undefined : pathList(options.input, 'input'),
    output: options.output === undefined ? undefined : directory('output', options.output),
    params: plainParams(options.params ?? {}),
    reducers: wholeNumber('reducers', options.reducers, 0, MAX_REDUCERS),
    workers,
    runner: runnerChoice(options.runner),
    taskMemoryBytes: Math.min(MAX_TASK_MEMORY, Math.max(MIN_TASK_MEMORY, Math.floor(memory / slots))),
    splitBytes: options.splitSize === undefined ? undefined : parseSize(options.splitSize, 'splitSize'),
    maxRecordBytes: parseSize(options.maxRecordSize ?? DEFAULT_RECORD_BYTES, 'maxRecordSize', MAX_RECORD_BYTES),
    tmpDir: directory('tmpDir', options.tmpDir ?? defaultTmpDir(options)),
    compressScratch: options.compressScratch,
    format: inputFormat(options),
    rejects: rejectsOf(options),
    compress: codecName(options.compress),
    outputFormat: formatName('outputFormat', options.outputFormat),
    maxAttempts: wholeNumber('maxAttempts', options.maxAttempts, 1, 1000) ?? 4,
    taskTimeoutMs: parseTimeout(options.taskTimeout ?? '10m'),
    overwrite: options.overwrite === true,
    resume: options.resume === true,
    report: typeof options.report === 'string' ? directory('report', options.report) : options.report === true,
  };
}
