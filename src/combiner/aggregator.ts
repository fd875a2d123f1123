import type { Key } from '../bytes/key-tags.ts';

/** A reducer that can work on parts of a key's values, and so brings its own combiner. */
export interface Aggregator<Value, State, Result> {
  start(): State;
  /** May change `state` and return it. */
  add(state: State, value: Value): State | Promise<State>;
  /** `earlier` holds values that came before those of `later`. */
  merge(earlier: State, later: State): State | Promise<State>;
  /** `undefined` drops the key. */
  finish(state: State, key: Key): Result;
}

export type AnyAggregator = Aggregator<unknown, unknown, unknown>;
export type Combine = (a: unknown, b: unknown) => unknown;

/** Folds a key's values from the left. */
export interface Fold {
  first(value: unknown): unknown;
  add(state: unknown, value: unknown): unknown;
}

export function addingFold(aggregator: AnyAggregator): Fold {
  return {
    first: (value) => aggregator.add(aggregator.start(), value),
    add: (state, value) => aggregator.add(state, value),
  };
}

export function combiningFold(combine: Combine): Fold {
  return { first: (value) => value, add: (a, b) => combine(a, b) };
}
