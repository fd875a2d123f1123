import type { Batch } from '../../bytes/batch.ts';
import type { Rejects } from '../../formats/rejects.ts';
import type { FunctionEnvironment } from '../../operator/function-host.ts';
import type { ByteOperator } from '../../operator/operators.ts';
import type { TaskIdentity, TaskScope } from '../../operator/scope.ts';
import type { ByteSink } from '../../operator/streams.ts';
import type { ByteOperation, CustomOutput } from '../../plan/description.ts';
import type { PlannedStep } from '../../plan/plan.ts';
import type { KeyCensus } from '../../report/key-census.ts';
import type { JobSetup } from './protocol.ts';

/** What the map task and the reduce task are put together from. */
export interface TaskContext {
  readonly setup: JobSetup;
  readonly step: PlannedStep;
  readonly scope: TaskScope;
  readonly identity: TaskIdentity;
  readonly environment: FunctionEnvironment;
  /** Only for a report. */
  readonly census: KeyCensus | undefined;
  readonly customOutput: CustomOutput | undefined;
  /** Where to write a piece of the output. */
  readonly outputPath: string;
  /** If bad records are to be skipped. */
  readonly rejects: Rejects | undefined;
}

export async function operatorOf(
  operation: ByteOperation,
  role: 'mapper' | 'combiner' | 'reducer',
): Promise<ByteOperator> {
  if (operation.kind === 'bytes') return operation.run;
  const { shellCommand } = await import('../../streaming/shell-command.ts');
  return shellCommand(operation.line, role);
}

/** Counts the records that pass into a sink. */
export class CountingSink<Result> implements ByteSink<Result> {
  records = 0;
  private readonly sink: ByteSink<Result>;

  constructor(sink: ByteSink<Result>) {
    this.sink = sink;
  }

  write(batch: Batch): void {
    this.records += batch.countRecords();
    this.sink.write(batch);
  }

  rest(): Promise<void> | undefined {
    return this.sink.rest?.();
  }

  close(): Promise<Result> {
    return this.sink.close();
  }
}
