// The steps that a description comes to under a run's settings. The calling thread and each worker derive the same.
import { UsageError } from '../base/errors.ts';
import { FORMATS, type FileFormat } from '../formats/formats.ts';
import { passThrough } from '../map/function-mapper.ts';
import type { RecordEncoding } from '../shuffle/record-file.ts';
import { bareValueOf } from '../map/shuffle-step.ts';
import { type Mapper, isByteOperation } from '../operator/operators.ts';
import type { Shuffle } from '../map/shuffle-step.ts';
import type { JobDescription, LeafSource, Step } from './description.ts';
import type { Settings } from '../runtime/options.ts';

export interface PlannedInput {
  readonly source: LeafSource | { readonly kind: 'step'; readonly index: number };
  /** If absent, bytes pass through. */
  readonly mapper: Mapper | undefined;
}

export interface PlannedStep {
  readonly index: number;
  readonly inputs: readonly PlannedInput[];
  readonly shuffle: Shuffle | undefined;
  /** Whether the shuffle holds typed values, or lines as commands wrote them. */
  readonly shuffles: RecordEncoding;
  readonly yields: RecordEncoding;
  /** Hashed parts. If absent, the step's result is one sorted whole. */
  readonly reducers: number | undefined;
  readonly limit: number | undefined;
  /** It only copies the step before it to the output, and has no counters. */
  readonly isFinishing: boolean;
  /** The output format surveys its records, which the next step then writes. */
  readonly isSurveyed?: boolean;
}

export type PlanSettings = Pick<Settings, 'reducers' | 'format' | 'outputFormat'>;

export function formatOf(source: { readonly format: Partial<FileFormat> }, run: FileFormat): FileFormat {
  return { ...run, ...source.format };
}

function lastShuffle(step: Step): Step | undefined {
  if (step.shuffle) return step;
  const { source } = step.inputs[0]!;
  return step.inputs.length === 1 && source.kind === 'step' ? lastShuffle(source.step) : undefined;
}

function hasOnlyByteOperators({ order, combiner, reducer }: Shuffle): boolean {
  const isPlainOrder = order.keys !== 'desc' && !order.values && !order.partitionBy;
  return isPlainOrder && [combiner, reducer].every((operator) => !operator || isByteOperation(operator));
}

class Planner {
  readonly steps: PlannedStep[] = [];
  private readonly settings: PlanSettings;
  /** The step to which the run's `reducers` applies. */
  private readonly partitioned: Step;

  constructor(last: Step, settings: PlanSettings) {
    this.settings = settings;
    this.partitioned = lastShuffle(last) ?? last;
  }

  /** `finishing` counts the finishing steps from this one back. */
  add(step: Step, finishing: number): void {
    const sources = step.inputs.map(({ source }): PlannedInput['source'] => {
      if (source.kind !== 'step') return source;
      this.add(source.step, finishing - 1);
      return { kind: 'step', index: this.steps.length - 1 };
    });
    const reducers = step === this.partitioned ? this.settings.reducers : undefined;
    const shuffle = reducers === 0 ? undefined : (step.shuffle ?? (reducers ? { order: {} } : undefined));
    const hasCommand = isByteOperation(shuffle?.combiner) || isByteOperation(shuffle?.reducer);
    const mapsBytes = step.inputs.every(({ mapper }, index) =>
      mapper ? isByteOperation(mapper) : this.holdsBytes(sources[index]!, hasCommand),
    );
    const shuffles = mapsBytes && (!shuffle || hasOnlyByteOperators(shuffle)) ? 'bytes' : 'values';
    if (isByteOperation(shuffle?.combiner) && shuffles === 'values') {
      throw new UsageError('a command can combine only in a step of commands. Here, give .combine() a function.');
    }
    const identity: Mapper | undefined =
      shuffles === 'values' ? { kind: 'function', body: passThrough(bareValueOf(shuffle)) } : undefined;
    this.steps.push({
      index: this.steps.length,
      inputs: step.inputs.map(({ mapper }, index) => ({ source: sources[index]!, mapper: mapper ?? identity })),
      shuffle,
      shuffles,
      yields: isByteOperation(shuffle?.reducer) ? 'bytes' : shuffles,
      reducers: reducers || undefined,
      limit: step.limit,
      isFinishing: finishing > 0,
    });
  }

  /** A command gets any file's bytes. Without one, they pass undecoded only if nothing needs them as text. */
  private holdsBytes(source: PlannedInput['source'], hasCommand: boolean): boolean {
    if (source.kind === 'step') return this.steps[source.index]!.yields === 'bytes';
    if (source.kind !== 'files') return source.kind === 'custom';
    const { name, encoding = 'utf-8' } = formatOf(source, this.settings.format);
    const isPlain = [name, this.settings.outputFormat].every((format) => FORMATS[format].isPlainLines);
    return hasCommand || (isPlain && encoding === 'utf-8');
  }
}

export function planSteps({ step }: JobDescription, settings: PlanSettings): PlannedStep[] {
  const planner = new Planner(step, settings);
  // Which records are within a limit, and then what shape those have, is known only when all tasks have ended.
  const { surveysFirst = false } = FORMATS[settings.outputFormat];
  const finishing = Number(step.limit !== undefined) + Number(surveysFirst);
  let last = step;
  for (let left = finishing; left > 0; left--) last = { inputs: [{ source: { kind: 'step', step: last } }] };
  planner.add(last, finishing);
  const { steps } = planner;
  return surveysFirst ? steps.with(-2, { ...steps.at(-2)!, isSurveyed: true }) : steps;
}

/** Whether any of the user's JavaScript runs in the step. */
export function runsFunctions({ inputs, shuffles }: PlannedStep): boolean {
  return shuffles === 'values' || inputs.some(({ mapper }) => mapper?.kind === 'function');
}

/** A reducer that keeps nothing from key to key gives the same result on ranges of keys as on all of them. */
export function reducesRanges({ reducer }: Shuffle): boolean {
  if (isByteOperation(reducer)) return false;
  return !reducer || reducer.kind === 'aggregator' || (!reducer.body.setup && !reducer.body.cleanup);
}
