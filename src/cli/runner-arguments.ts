// The arguments that say where a job's tasks run.
import { UsageError } from '../base/errors.ts';
import type { SparkChoice } from '../spark/spark.ts';

export interface RunnerArguments {
  readonly runner: string | undefined;
  readonly master: string | undefined;
  readonly conf: readonly string[];
}

function propertyOf(pair: string): [string, string] {
  const cut = pair.indexOf('=');
  if (cut < 1) throw new UsageError(`--spark-conf takes NAME=VALUE, not "${pair}".`);
  return [pair.slice(0, cut), pair.slice(cut + 1)];
}

/** Undefined for this machine. */
export function runnerOf({ runner, master, conf }: RunnerArguments): SparkChoice | undefined {
  const name = runner?.toLowerCase() ?? 'local';
  if (name !== 'local' && name !== 'spark') throw new UsageError(`--runner must be local or spark, not "${runner}".`);
  if (name === 'spark') {
    if (master === undefined) throw new UsageError('--runner spark needs --master, as in --master spark://host:7077.');
    return { name, master, conf: Object.fromEntries(conf.map(propertyOf)) };
  }
  if (runner === undefined && (master !== undefined || conf.length > 0)) {
    throw new UsageError(`${master === undefined ? '--spark-conf' : '--master'} needs --runner spark.`);
  }
  return undefined;
}
