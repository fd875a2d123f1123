import fs from 'node:fs';
import path from 'node:path';
import { FIRST_TAB, NO_SEPARATOR } from '../bytes/lines.ts';
import type { ByteOperator } from '../task/operators.ts';
import { commandError } from './diagnose.ts';
import { lineProtocol } from './protocol.ts';
import { type Role, encodeAll, keepForRerun, shellQuote, startCommand } from './rerun.ts';
import { runProgram } from './run-program.ts';
import { taskEnvironment, taskProperties } from './task-environment.ts';

const SIGPIPE_STATUS = 141;
/** Still false to `if`, `&&` and `||`, but unlike 1 it cannot be taken for a failure. */
const NOTHING_FOUND = 211;
const GREP = /(?<![^\s|;&({`])(?:[\w./-]*\/)?(?:(?:[efgz]|bz|xz|zstd|z[ef])?grep|rg)(?![^\s|;&)`])/g;

/** A line that reads `$?` itself gets grep's real status. */
function grepsIn(line: string): string[] {
  return /\$\?|PIPESTATUS/.test(line) ? [] : [...new Set(line.match(GREP))];
}

/** What runs before the user's line, on the same line so that bash's messages count lines as the user does. */
function prelude(line: string, stagesFile: string): string {
  const greps = grepsIn(line).map(
    (grep) => `function ${grep} { command ${grep} "$@" || return $(($? == 1 ? ${NOTHING_FOUND} : $?)); }; `,
  );
  if (!line.includes('|')) return greps.join('');
  const record = `__mr_stages() { [[ $1 != *[1-9]*" "* ]] || echo "$1" >>${shellQuote(stagesFile)}; }; `;
  return `${greps.join('')}${record}trap '__mr_stages "\${PIPESTATUS[*]}"' EXIT DEBUG; `;
}

/** The first stage of any pipeline that failed out of the shell's sight, because it was not the last. */
function hiddenFailure(stagesFile: string, isHarmless: (status: number) => boolean): [number, number] | undefined {
  const pipelines = fs.existsSync(stagesFile) ? new Set(fs.readFileSync(stagesFile, 'utf8').split('\n')) : [];
  for (const pipeline of pipelines) {
    const statuses = pipeline.split(' ').slice(0, -1).map(Number);
    const stage = statuses.findIndex((status) => status !== SIGPIPE_STATUS && !isHarmless(status));
    if (stage >= 0) return [stage, statuses[stage]!];
  }
  return undefined;
}

/** The first word of each stage, as far as that shows without parsing the shell's language. */
function programsIn(line: string): string[] {
  const firstWords = line.matchAll(/(?:^|[|;&(\n])\s*(?:\w+=\S*\s+)*(?:"([^"]+)"|'([^']+)'|([^\s|;&()<>]+))/g);
  return Array.from(firstWords, (match) => (match[1] ?? match[2] ?? match[3])!);
}

/** A bash command line as an operator. It runs in the caller's directory, and its lines pass unchanged. */
export function shellCommand(line: string, role: Role): ByteOperator {
  return async (input, output, scope, task) => {
    const stagesFile = path.join(scope.dir, `${role}-stages`);
    const start = startCommand(`the ${role} \`${line}\``, scope, task);
    const place = { cwd: task.cwd, env: { ...task.env, ...taskEnvironment(taskProperties(start.task), start.dir) } };
    const protocol = lineProtocol(NO_SEPARATOR, 'lf', FIRST_TAB);
    if (start.isForRerun) {
      const program = { ...place, argv: ['bash', '--norc', '-o', 'pipefail', '-c', line] };
      return keepForRerun(start, program, encodeAll(input, protocol.encoder(scope.heap)));
    }
    const argv = ['bash', '--norc', '-c', prelude(line, stagesFile) + line];
    const streams = { protocol, reporterPrefix: 'reporter:', logFile: start.logFile };
    const end = await runProgram({ ...place, ...streams, argv }, input, output, scope);

    const isHarmless = (status: number): boolean =>
      status === 0 || (status === NOTHING_FOUND && grepsIn(line).length > 0);
    const [stage, status] = hiddenFailure(stagesFile, isHarmless) ?? [undefined, end.status];
    if (isHarmless(status)) return;
    const subject = `${stage === undefined ? '' : `stage ${stage + 1} of `}${start.subject}`;
    throw commandError(
      { subject, status, stderrTail: end.stderrTail, programs: programsIn(line) },
      { cwd: task.cwd, searchPath: task.env.PATH ?? '' },
    );
  };
}
