// What `mr task` tells the MapReduce jobs that its tasks run. A flag that applies to all of them belongs here.
import type { BuildOptions } from '../../workflow/build.ts';
import { runnerOf } from '../runner-arguments.ts';
import { wholeNumber } from './store-output.ts';
import type { OptionTable, TaskFlags } from './task-flags.ts';

const valued = { type: 'string', requiresArg: true, group: 'MapReduce jobs:' } as const;

export const JOB_OPTIONS: OptionTable = {
  cores: { ...valued, describe: 'The cores that jobs share (default: all)' },
  memory: {
    ...valued,
    describe: 'What their buffers share, such as 2G (default: a quarter of the memory)',
  },
  'tmp-dir': { ...valued, describe: 'Where they keep scratch files' },
  runner: { ...valued, describe: 'Where they run: local or spark (default: local)' },
  master: { ...valued, describe: "Spark's master, as in spark://host:7077" },
  'spark-conf': { ...valued, describe: 'NAME=VALUE for spark-submit; repeatable' },
};

export function jobOptions(flags: TaskFlags): Pick<BuildOptions, 'cores' | 'memory' | 'jobDefaults'> {
  const runner = runnerOf({
    runner: flags.last('runner'),
    master: flags.last('master'),
    conf: flags.all('spark-conf'),
  });
  return {
    cores: wholeNumber('cores', flags.last('cores'), 1),
    memory: flags.last('memory'),
    jobDefaults: { tmpDir: flags.last('tmp-dir'), runner },
  };
}
