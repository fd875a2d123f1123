import type { JobEvent } from '../events.ts';
import type { JobSetup, Task, TaskResult } from '../tasks/protocol.ts';

/** How a runner reports on a stage. */
export interface StageObserver {
  readonly signal: AbortSignal;
  /** Called once for each task that succeeds. */
  onResult(task: Task, result: TaskResult): void;
  /** How many bytes the running attempts have read. */
  onProgress(bytes: number): void;
  onEvent(event: JobEvent): void;
}

/** A place to run tasks. */
export interface Runner {
  /** How many tasks it runs at once. */
  readonly slots: number;
  /** Runs each task until it succeeds. If one fails for good, ends the others and throws a TaskError. */
  runStage(setup: JobSetup, tasks: readonly Task[], observer: StageObserver): Promise<void>;
  /** Leaves no thread or process behind. */
  close(): Promise<void>;
}
