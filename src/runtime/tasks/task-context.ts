import type { PartWriter } from '../../formats/format.ts';
import type { TaskScope } from '../../operator/scope.ts';
import type { CustomOutput } from '../../plan/description.ts';
import type { PlannedStep } from '../../plan/plan.ts';
import type { JobSetup } from './protocol.ts';

/** What a task's piece is written from. */
export interface TaskContext {
  readonly setup: JobSetup;
  readonly step: PlannedStep;
  readonly scope: TaskScope;
  readonly writer: PartWriter;
  readonly customOutput: CustomOutput | undefined;
  /** Where to write a piece of the output. */
  readonly outputPath: string;
}
