import { FIRST_TAB, NO_SEPARATOR } from '../bytes/lines.ts';
import type { ByteOperator } from '../operator/operators.ts';
import { programsIn } from '../process/bash-line.ts';
import { commandError } from './diagnose.ts';
import { lineProtocol } from './protocol.ts';
import { type Role, encodeAll, keepForRerun, startCommand } from './rerun.ts';
import { pipeThrough } from './pipe-through.ts';
import { taskEnvironment, taskProperties } from './task-environment.ts';

/** A bash command line as an operator. It runs in the caller's directory, and its lines pass unchanged. */
export function shellCommand(line: string, role: Role): ByteOperator {
  return async (input, output, scope, task) => {
    const start = startCommand(`the ${role} \`${line}\``, scope, task);
    const place = { cwd: task.cwd, env: { ...task.env, ...taskEnvironment(taskProperties(start.task), start.dir) } };
    const protocol = lineProtocol(NO_SEPARATOR, 'lf', FIRST_TAB);
    if (start.isForRerun) {
      const program = { ...place, argv: ['bash', '--norc', '-o', 'pipefail', '-c', line] };
      return keepForRerun(start, program, encodeAll(input, protocol.encoder(scope.heap)));
    }
    const streams = { ...place, protocol, reporterPrefix: 'reporter:', logFile: start.logFile };
    const { status, part, stderr } = await pipeThrough({ line, stopsAtFailure: false }, streams, input, output, scope);
    if (status === 0) return;
    throw commandError(
      { subject: part ? `${part} of ${start.subject}` : start.subject, status, stderr, programs: programsIn(line) },
      { cwd: task.cwd, searchPath: task.env.PATH ?? '' },
    );
  };
}
