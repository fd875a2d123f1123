import fs from 'node:fs';
import path from 'node:path';
import { FIRST_TAB, NO_SEPARATOR } from '../bytes/lines.ts';
import type { ByteOperator } from '../operator/operators.ts';
import { commandError } from './diagnose.ts';
import { lineProtocol } from './protocol.ts';
import { type Role, encodeAll, keepForRerun, shellQuote, startCommand } from './rerun.ts';
import { type ProgramEnd, runProgram } from './run-program.ts';
import { taskEnvironment, taskProperties } from './task-environment.ts';

const SIGPIPE_STATUS = 141;
/** Still false to `if`, `&&` and `||`, but unlike 1 it cannot be taken for a failure. */
const NOTHING_FOUND = 211;
const INTO_HEAD = /\|\s*head\b/;
const BROKEN_PIPE = /Broken pipe|EPIPE/;
const GREP = /(?<![^\s|;&({`])(?:[\w./-]*\/)?(?:(?:[efgz]|bz|xz|zstd|z[ef])?grep|rg)(?![^\s|;&)`])/g;

/** A line that reads `$?` gets grep's real status, as does one that `set -e` would quietly cut short there. */
function grepsIn(line: string): string[] {
  return /\$\?|PIPESTATUS|\bset\s+-[a-z]*e|errexit/.test(line) ? [] : [...new Set(line.match(GREP))];
}

/**
 * Records the statuses of each pipeline that has a failed stage before its last. Unlike `pipefail` this changes nothing
 * that the line can see. A subshell inherits the DEBUG trap, and sets its own EXIT trap when that first fires.
 */
function pipelineWatch(line: string, stagesFile: string): string {
  // It runs before every command, so it does nothing unless a pipeline has just ended or a subshell begun.
  const check = `'case \${PIPESTATUS[1]+p}$BASH_SUBSHELL in $__mr_depth) ;; *) __mr_stages "\${PIPESTATUS[*]}" "$_"; esac'`;
  const record = `[[ $1 != *[1-9]*" "* ]] || echo "$1" >>${shellQuote(stagesFile)}`;
  const enter = `[[ $__mr_depth == $BASH_SUBSHELL ]] || { __mr_depth=$BASH_SUBSHELL; trap "$__mr_check" EXIT; }`;
  // The functions of a script that it loads, such as conda's, are not the line's to answer for.
  const loadsCode = programsIn(line).some((program) => ['source', '.', 'eval'].includes(program));
  const definitions = `__mr_depth=; __mr_check=${check}; __mr_stages() { ${record}; ${enter}; }`;
  return `${definitions}; ${loadsCode ? '' : 'set -T; '}trap "$__mr_check" DEBUG RETURN; `;
}

/** What runs before the user's line, on the same line so that bash's messages count lines as the user does. */
function prelude(line: string, stagesFile: string): string {
  const greps = grepsIn(line).map(
    (grep) => `function ${grep} { command ${grep} "$@" || return $(($? == 1 ? ${NOTHING_FOUND} : $?)); }; `,
  );
  return greps.join('') + (line.includes('|') ? pipelineWatch(line, stagesFile) : '');
}

interface Ending {
  /** From 1; absent for the whole line. */
  readonly stage?: number;
  readonly status: number;
}

/** The stages of pipelines that ended out of the shell's sight, because they were not the last. */
function hiddenEndings(stagesFile: string): Ending[] {
  const pipelines = fs.existsSync(stagesFile) ? new Set(fs.readFileSync(stagesFile, 'utf8').split('\n')) : [];
  return [...pipelines].flatMap((pipeline) =>
    pipeline
      .split(' ')
      .slice(0, -1)
      .map((status, index) => ({ stage: index + 1, status: Number(status) })),
  );
}

function failureOf(line: string, end: ProgramEnd, stagesFile: string): Ending | undefined {
  const hasFailed = ({ status }: Ending): boolean =>
    status !== 0 && (status !== NOTHING_FOUND || grepsIn(line).length === 0);
  const hidden = hiddenEndings(stagesFile).filter((ending) => ending.status !== SIGPIPE_STATUS && hasFailed(ending));
  // Python and Node ignore SIGPIPE, and fail with a message instead.
  const wasCutOff = hidden.length === 1 && INTO_HEAD.test(line) && BROKEN_PIPE.test(end.stderrTail);
  return [...(wasCutOff ? [] : hidden), { status: end.status }].find(hasFailed);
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
    const before = prelude(line, stagesFile);
    const argv = ['bash', '--norc', '-c', before + line];
    const streams = { protocol, reporterPrefix: 'reporter:', logFile: start.logFile };
    const end = await runProgram({ ...place, ...streams, argv }, input, output, scope);

    const failure = failureOf(line, end, stagesFile);
    if (!failure) return;
    const subject = `${failure.stage ? `stage ${failure.stage} of ` : ''}the ${role} \`${line}\``;
    throw commandError(
      { subject, status: failure.status, stderrTail: end.stderrTail.replace(before, ''), programs: programsIn(line) },
      { cwd: task.cwd, searchPath: task.env.PATH ?? '' },
    );
  };
}
