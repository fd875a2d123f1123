import { MrError } from '../../base/errors.ts';
import type { Series } from './calendar.ts';

export interface Instance {
  readonly uri: string;
  /** The path whose existence shows that the instance is complete. */
  readonly flag: string;
}

/** Data that arrives periodically. The series starts at its first instance. */
export interface Dataset {
  readonly name: string;
  readonly series: Series;
  instanceAt(time: number): Instance;
}

/** Ranges are inclusive. */
export type Selection =
  /** Known in advance: these times, in this order. */
  | { readonly kind: 'times'; readonly times: readonly number[] }
  /** Counts ready instances back from the present: 0 is the newest, -1 the one before. Newest first. */
  | { readonly kind: 'latest'; readonly from: number; readonly to: number }
  /** Counts ready instances on from the nominal time, at most `limit` periods ahead. Oldest first. */
  | { readonly kind: 'future'; readonly from: number; readonly to: number; readonly limit: number };

export interface Input {
  readonly dataset: Dataset;
  readonly selections: readonly Selection[];
}

/** What is needed to look for one action's data. */
export interface Lookout {
  readonly nominalTime: number;
  readonly createdAt: number;
  exists(path: string): boolean;
}

/** One wanted instance: its URI if it is there, else what is lacking. */
export type Sighting =
  | { readonly uri: string; readonly lacking?: never }
  | { readonly uri?: never; readonly lacking: string };

const MAX_INSTANCES = 1_000_000;

function checkSize(count: number): void {
  if (count > MAX_INSTANCES)
    throw new MrError('MR_TIME', `a range has ${count} instances; the limit is ${MAX_INSTANCES}`);
}

/** The instances with indexes `first` to `last`, newest first. Those before the dataset's first are dropped. */
export function indexRange({ series }: Dataset, first: number, last: number): Selection {
  const times: number[] = [];
  checkSize(last - Math.max(first, 0));
  for (let index = last; index >= Math.max(first, 0); index--) times.push(series.at(index));
  return { kind: 'times', times };
}

/** The URIs of the first `count` ready instances at indexes `start`, `start + step`, … up to `stop`. */
function scan(dataset: Dataset, start: number, stop: number, step: number, count: number, lookout: Lookout): string[] {
  const found: string[] = [];
  for (let index = start; (stop - index) * step >= 0 && found.length < count; index += step) {
    const { uri, flag } = dataset.instanceAt(dataset.series.at(index));
    if (lookout.exists(flag)) found.push(uri);
  }
  return found;
}

function lookFor(dataset: Dataset, selection: Selection, lookout: Lookout): Sighting[] {
  if (selection.kind === 'times') {
    return selection.times.map((time) => {
      const { uri, flag } = dataset.instanceAt(time);
      return lookout.exists(flag) ? { uri } : { lacking: flag };
    });
  }
  const { kind, from, to } = selection;
  checkSize(to - from);
  let found: string[];
  if (selection.kind === 'latest') {
    found = scan(dataset, dataset.series.floor(lookout.createdAt), 0, -1, 1 - from, lookout);
  } else {
    const current = dataset.series.floor(lookout.nominalTime);
    if (current < 0) return [];
    found = scan(dataset, current, current + selection.limit, 1, to + 1, lookout);
  }
  return Array.from({ length: to - from + 1 }, (_, position) => {
    const n = kind === 'latest' ? to - position : from + position;
    const uri = found[Math.abs(n)];
    return uri === undefined ? { lacking: `${kind}(${n}) of ${dataset.name}` } : { uri };
  });
}

/** Whether its instances are known without looking at what data there is. */
export function isFixed({ selections }: Input): boolean {
  return selections.every(({ kind }) => kind === 'times');
}

export function look({ dataset, selections }: Input, lookout: Lookout): Sighting[] {
  return selections.flatMap((selection) => lookFor(dataset, selection, lookout));
}
