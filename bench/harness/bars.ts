import type { Sample } from './measure.ts';

/** A figure worked out from the medians of some contenders. With no limit it is only reported. */
export interface Bar {
  text: string;
  /** The contenders whose medians `figure` gets, in order. */
  of: string[];
  figure(...medians: Sample[]): number;
  unit: string;
  atLeast?: number;
  atMost?: number;
  /** An aim beyond what is required. */
  goal?: boolean;
}

export interface Verdict extends Omit<Bar, 'of' | 'figure'> {
  value?: number;
  outcome: 'met' | 'missed' | 'reported' | 'not measured';
}

/** `subject` is at least `times` as fast as `peer`. Without `times` the ratio is only reported. */
export function faster(subject: string, peer: string, times?: number): Bar {
  return {
    text: `${subject}: speed over ${peer}`,
    of: [subject, peer],
    figure: (ours, theirs) => theirs.wallSeconds / ours.wallSeconds,
    unit: '×',
    atLeast: times,
  };
}

/** `subject` takes at most `times` as long as `peer`. */
export function within(subject: string, peer: string, times?: number): Bar {
  return {
    text: `${subject}: time over ${peer}`,
    of: [subject, peer],
    figure: (ours, theirs) => ours.wallSeconds / theirs.wallSeconds,
    unit: '×',
    atMost: times,
  };
}

export function rssAtMost(subject: string, megabytes: number): Bar {
  return { text: `${subject}: peak RSS`, of: [subject], figure: (m) => m.peakRssMb, unit: ' MB', atMost: megabytes };
}

export function goal(bar: Bar): Bar {
  return { ...bar, goal: true };
}

export function judge(bar: Bar, medians: Map<string, Sample>): Verdict {
  const { text, unit, atLeast, atMost } = bar;
  const terms = { text, unit, atLeast, atMost, goal: bar.goal };
  const inputs = bar.of.flatMap((name) => medians.get(name) ?? []);
  if (inputs.length < bar.of.length) return { ...terms, outcome: 'not measured' };
  const value = bar.figure(...inputs);
  if (Number.isNaN(value)) return { ...terms, outcome: 'not measured' };
  if (atLeast === undefined && atMost === undefined) return { ...terms, value, outcome: 'reported' };
  const met = value >= (atLeast ?? -Infinity) && value <= (atMost ?? Infinity);
  return { ...terms, value, outcome: met ? 'met' : 'missed' };
}
