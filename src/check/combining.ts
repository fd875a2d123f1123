// A step's shuffle with its combiner used in each of the ways in which a cluster may use it.
import { ValueInspector } from '../bytes/value-rules.ts';
import type { Key } from '../bytes/key.ts';
import { type Combine, type Fold, addingFold, combiningFold } from '../combiner/aggregator.ts';
import type { Reducer, Shuffle } from '../map/shuffle-step.ts';
import { operatorOf } from '../map/task-parts.ts';
import { type Body, type ByteOperation, copyBatches, isByteOperation } from '../operator/operators.ts';
import { type Line, batchesOfLines, holdLines } from './reorder.ts';

export type Combining =
  /** As the job is written. */
  | 'usual'
  /** No command combines. A function folds all of a key's values from the left, in the reduce. */
  | 'late'
  /** Some of a key's values are combined apart from the rest. */
  | 'partly'
  /** Not even a function combines. */
  | 'never'
  /** The reducer gets the folded value, and after it the values once more. */
  | 'padded';

function unevenParts<T>(values: readonly T[]): T[][] {
  const cuts = [0, Math.ceil(values.length / 5), Math.ceil(values.length / 2), values.length];
  return cuts.slice(1).flatMap((end, index) => (end > cuts[index]! ? [values.slice(cuts[index], end)] : []));
}

async function foldAll([first, ...others]: readonly unknown[], fold: Fold): Promise<unknown> {
  let state = await fold.first(first);
  for (const value of others) state = await fold.add(state, value);
  return state;
}

/** Folds the parts, and then merges them from the right, which only an associative `merge` does not notice. */
async function foldInParts(values: readonly unknown[], fold: Fold, merge: Combine): Promise<unknown> {
  const states: unknown[] = [];
  for (const part of unevenParts(values)) states.push(await foldAll(part, fold));
  const fromTheRight = combiningFold((later, earlier) => merge(earlier, later));
  return foldAll(states.reverse(), fromTheRight);
}

/** The reducer, on the values that `prepare` makes of each key's. */
function prepared(
  reducer: Extract<Reducer, { body: unknown }> | undefined,
  prepare: (values: unknown[]) => Promise<unknown[]>,
): Reducer {
  const body = (reducer?.body ?? { each: (_, [value]: unknown[]) => value }) as Body<
    [unknown, unknown[], ...unknown[]]
  >;
  const wrapped: Body<[unknown, Iterable<unknown>, ...unknown[]]> = {
    setup: body.setup?.bind(body),
    each: async (key, values, ...others) => body.each(key, await prepare([...values]), ...others),
    cleanup: body.cleanup?.bind(body),
  };
  return { kind: reducer?.kind ?? 'function', body: wrapped };
}

/** Runs the command on the first two thirds of each key's lines. The others pass it by. */
function partialCommand(combiner: ByteOperation): ByteOperation {
  return {
    kind: 'bytes',
    async run(input, output, scope, task) {
      const lines: Line[] = [];
      for await (const batch of input) holdLines(batch, lines);
      const [combined, passed]: [Line[], Line[]] = [[], []];
      for (let start = 0, end = 0; start < lines.length; start = end) {
        while (lines[end]?.[0].equals(lines[start]![0])) end++;
        const cut = start + Math.ceil(((end - start) * 2) / 3);
        for (let index = start; index < end; index++) (index < cut ? combined : passed).push(lines[index]!);
      }
      const combine = await operatorOf(combiner, 'combiner');
      await combine(batchesOfLines(combined, scope.heap), output, scope, task);
      await copyBatches(batchesOfLines(passed, scope.heap), output);
    },
  };
}

export function withCombining(shuffle: Shuffle, combining: Combining): Shuffle {
  const { combiner, reducer, order } = shuffle;
  if (combining === 'usual' || (!combiner && reducer?.kind !== 'aggregator')) return shuffle;
  if (isByteOperation(combiner)) {
    return { ...shuffle, combiner: combining === 'partly' ? partialCommand(combiner) : undefined };
  }
  // Values that are sorted are not folded in the map, and a constant leaves their order alone.
  const late: Shuffle = { ...shuffle, order: { ...order, values: order.values ?? { by: () => 0, direction: 'asc' } } };
  if (reducer?.kind === 'aggregator') {
    if (combining !== 'partly') return late;
    const { aggregator } = reducer;
    const merge: Combine = (earlier, later) => aggregator.merge(earlier, later);
    const each = async (key: unknown, values: Iterable<unknown>): Promise<unknown> =>
      aggregator.finish(await foldInParts([...values], addingFold(aggregator), merge), key as Key);
    return { ...late, reducer: { kind: 'function', body: { each } } };
  }
  // With no reducer, or a command, the folded value is the step's result or the command's one line.
  if (combining === 'late' || isByteOperation(reducer) || (!reducer && combining !== 'partly')) return late;
  const { combine } = combiner!;
  const fold = combiningFold(combine);
  const prepare = {
    partly: async (values: unknown[]) => [await foldInParts(values, fold, combine)],
    never: async (values: unknown[]) => values,
    padded: async (values: unknown[]) => [await foldAll(new ValueInspector().copy(values), fold), ...values],
  }[combining];
  return { ...late, combiner: undefined, reducer: prepared(reducer, prepare) };
}
