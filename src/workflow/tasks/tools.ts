import type { Target } from '../targets/target.ts';
import type { Shape } from './shapes.ts';

export type ShellValue = Shape<Target | string | number>;

/** The part of a task's context whose types do not depend on the task. */
export interface TaskTools {
  /** From 1. */
  readonly attempt: number;
  /** Aborts on a timeout, Ctrl-C or `mr kill`. */
  readonly signal: AbortSignal;
  /** Writes to the task's log, as `console.error` would. */
  readonly log: (...values: unknown[]) => void;
  /** Adds to a counter that is stored with the task. */
  readonly count: (name: string, by?: number) => void;
  /**
   * Runs a bash script. Each value is one word, or a word per item, and never syntax. An output of the task stands
   * for a temporary path, which takes the output's place if the script succeeds.
   */
  readonly sh: (script: TemplateStringsArray, ...values: ShellValue[]) => Promise<void>;
}
