// A streaming command as an operator, with Hadoop's rules for what counts as its failure.
import type { Batch } from '../../bytes/batch.ts';
import { MrError } from '../../base/errors.ts';
import { commandError } from '../../streaming/diagnose.ts';
import { type Role, encodeAll, keepForRerun, startCommand } from '../../streaming/rerun.ts';
import { pipeThrough } from '../../streaming/pipe-through.ts';
import type { Ending, Program } from '../../process/supervisor.ts';
import { Counters } from '../../operator/counters.ts';
import type { ByteOperator } from '../../operator/operators.ts';
import { NOWHERE } from '../../operator/streams.ts';
import type { Types } from '../../formats/writables/writables.ts';
import type { CommandStage } from '../options/settings.ts';
import type { JobPlan } from '../run/plan.ts';
import { programOf, withShIfBare } from '../run/task-directory.ts';
import { framingOf } from './protocols.ts';
import { between } from './records.ts';

/** What Hadoop's buffer and a pipe hold between them. */
const MAX_UNREAD_BYTES = (128 + 64) * 1024;

/** The shell's statuses for a program that it cannot execute or find, with its own words to show it. */
const neverStarted = ({ status, stderr }: Ending): boolean =>
  (status === 126 || status === 127) && /^mr: |^\S*env: /m.test(stderr);

export function failureOf(subject: string, end: Ending, { argv, cwd, env }: Program): MrError {
  const error = commandError({ subject, ...end, programs: [argv[0]!] }, { cwd, searchPath: env.PATH ?? '' });
  const syntax = argv.find((word) => /^(\||&&|2?>)$/.test(word));
  if (!syntax) return error;
  return new MrError(
    error.code,
    `${error.message}\nAs on Hadoop no shell is used, so ${syntax} was an argument. Write: sh -c '…'`,
  );
}

/** Hadoop drops all that a reducer writes or counts when its partition is empty. */
export function droppingIfIdle(operator: ByteOperator): ByteOperator {
  return async (input, output, scope, task) => {
    const batches = input[Symbol.asyncIterator]();
    const first = await batches.next();
    async function* all(): AsyncGenerator<Batch> {
      if (first.done) return;
      yield first.value;
      yield* { [Symbol.asyncIterator]: () => batches };
    }
    if (first.done) await operator(all(), NOWHERE, { ...scope, counters: new Counters() }, task);
    else await operator(all(), output, scope, task);
  };
}

/** `types` are those of its input. */
export function commandOperator(
  stage: CommandStage,
  role: Role,
  types: Types,
  { settings, surroundings }: JobPlan,
): ByteOperator {
  const { before, protocol, after } = framingOf(stage, types, role === 'combiner');
  const { reporterPrefix, exitStatusCounts } = settings.tasks;
  const subject = `the ${role} \`${stage.text}\``;
  const waitsAfter = (status: number): boolean => status === 0 || !exitStatusCounts;
  const run: ByteOperator = async (input, output, scope, task) => {
    const start = startCommand(subject, scope, task);
    const program = withShIfBare(programOf(stage.argv, surroundings, start));
    if (start.isForRerun) return keepForRerun(start, program, encodeAll(input, protocol.encoder(scope.heap)));
    const streams = { ...program, protocol, reporterPrefix, logFile: start.logFile, waitsAfter };
    const end = await pipeThrough(program.argv, { ...streams, input: 'counted' }, input, output, scope);
    if (end.status !== 0) {
      const failure = failureOf(subject, end, program);
      if (exitStatusCounts || neverStarted(end)) throw failure;
    }
    if (end.unreadBytes <= MAX_UNREAD_BYTES) return;
    throw new MrError(
      'MR_COMMAND_FAILED',
      `${subject} exited with status ${end.status} and left ${end.unreadBytes} bytes of its input unread (Broken pipe), ` +
        "which fails a task on Hadoop too. If that is meant, let it read the rest: sh -c '…; cat >/dev/null'.",
    );
  };
  return between(before, run, after);
}
