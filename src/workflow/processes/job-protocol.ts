// A job task's process reads a request from the file named by its argument, and leaves its reply there.
import type { JobCode } from '../../job/code/program.ts';
import type { JobResult, TaskEvent } from '../../job/events.ts';
import type { RunOptions } from '../../job/options.ts';

/** Run options that can cross to another process. */
export type JobOptions = Omit<RunOptions, 'signal' | 'onEvent'>;

export interface JobRequest {
  readonly program: { readonly module: string } | { readonly code: JobCode };
  readonly options: JobOptions;
  /** The input is only the task's requirements, which a job that names its own sources does without. */
  readonly inputIsImplied: boolean;
}

/** What is stored as the task's report. */
export interface JobReport {
  readonly result: JobResult;
  readonly tasks: readonly TaskEvent[];
}

export type JobReply = { readonly report: JobReport } | { readonly error: { code: string; message: string } };
