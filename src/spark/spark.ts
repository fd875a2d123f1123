import type { RunnerChoice } from '../runtime/run-options.ts';

export interface SparkOptions {
  /** As for spark-submit: `spark://host:7077`, `yarn` or `local[4]`. */
  readonly master: string;
  /** Spark's properties, and those of mr under `spark.mr.`. */
  readonly conf?: Readonly<Record<string, string | number | boolean>>;
}

export type SparkChoice = RunnerChoice & SparkOptions;

/** For a run's `runner` option: its tasks run on a Spark cluster. The result is plain data. */
export function spark(options: SparkOptions): SparkChoice {
  return { ...options, name: 'spark' };
}
