import { RUN_OPTIONS } from '../../runtime/option-table.ts';
import type { RunOptions } from '../../runtime/run-options.ts';

const { workers, memory, maxRecordSize, tmpDir, runner, report } = RUN_OPTIONS;

/** The options of a run for which Hadoop has no property. Its commands take their flags as `mr run` does. */
export const SUBMIT_OPTIONS = { workers, memory, maxRecordSize, tmpDir, runner, report };

export type SubmitOptions = Pick<RunOptions, keyof typeof SUBMIT_OPTIONS>;
