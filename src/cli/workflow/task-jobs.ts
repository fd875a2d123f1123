// What `mr task` tells the MapReduce jobs that its tasks run. A flag that applies to all of them belongs here.
import { flagsOf, readFlags } from '../../base/options.ts';
import { RUN_OPTIONS } from '../../runtime/option-table.ts';
import type { RunOptions } from '../../runtime/run-options.ts';
import type { BuildOptions } from '../../workflow/build.ts';
import { flagGroup } from '../parser.ts';
import { wholeNumber } from './store-output.ts';
import type { OptionTable, TaskFlags } from './task-flags.ts';

const JOB_DEFAULTS = { tmpDir: RUN_OPTIONS.tmpDir, runner: RUN_OPTIONS.runner };

export const JOB_OPTIONS: OptionTable = flagGroup('MapReduce jobs:', {
  cores: { takes: 'N', help: 'The cores that jobs share [default: all]' },
  memory: { takes: 'SIZE', help: 'What their buffers share, such as 2G [default: a quarter of the memory]' },
  ...flagsOf(JOB_DEFAULTS),
});

export function jobOptions(flags: TaskFlags): Pick<BuildOptions, 'cores' | 'memory' | 'jobDefaults'> {
  return {
    cores: wholeNumber('cores', flags.last('cores'), 1),
    memory: flags.last('memory'),
    jobDefaults: readFlags<Pick<RunOptions, keyof typeof JOB_DEFAULTS>>(JOB_DEFAULTS, {
      all: (flag) => flags.all(flag),
      one: (flag) => flags.last(flag),
    }),
  };
}
