// Makes bash own up to the failures that its exit status hides: those of a pipeline's stages, and of substitutions.
// Traps append them to a file. Searches of the line's text only choose which traps it pays for, and what is forgiven.
import fs from 'node:fs';
import { shellQuote } from '../base/shell-quote.ts';

export interface BashLine {
  readonly line: string;
  /** From `$0` on. */
  readonly args?: readonly string[];
  readonly stopsAtFailure: boolean;
}

export interface Verdict {
  /** 0 for success. Else as a shell gives it: 127 if the program was not found, and 128 + N after signal N. */
  readonly status: number;
  /** Where a bash line failed, unless as a whole: "stage 2", "a substitution". */
  readonly part?: string;
}

/** Stands before the user's line, on the same line so that bash's messages count lines as the user does. */
export const PRELUDE_CALL = 'eval "$__mr_prelude"; ';

const SIGPIPE = 141;
/** Still false to `if`, `&&` and `||`, but unlike 1 it cannot be taken for a failure. */
const NOTHING_FOUND = 211;
const GREP_NAMES = '(([efgz]|bz|xz|zstd|z[ef])?grep|rg)';
const GREP = new RegExp(`(?<![^\\s|;&({\`])([\\w./-]*/)?${GREP_NAMES}(?![^\\s|;&)\`])`, 'g');
const SUBSTITUTION = /\$\((?!\([^()]*\)\))|[<>]\(|`/;
const BROKEN_PIPE = /Broken pipe|EPIPE/;

/** The first word of each stage, as far as that shows without parsing the shell's language. */
export function programsIn(line: string): string[] {
  const firstWords = line.matchAll(/(?:^|[|;&(\n])\s*(?:\w+=\S*\s+)*(?:"([^"]+)"|'([^']+)'|([^\s|;&()<>]+))/g);
  return Array.from(firstWords, (match) => (match[1] ?? match[2] ?? match[3])!);
}

/** The functions of a script that it loads, such as conda's, are not the line's to answer for. */
const loadsCode = (line: string): boolean => programsIn(line).some((word) => ['source', '.', 'eval'].includes(word));

/** Python and Node ignore SIGPIPE and fail with a message instead, so their status is judged with stderr at hand. */
const mayCutOff = ({ line, stopsAtFailure }: BashLine): boolean =>
  (!stopsAtFailure && /\|\s*head\b/.test(line)) || (SUBSTITUTION.test(line) && /\bhead\b/.test(line));

/** A line that reads `$?` gets grep's real status, as does one that `set -e` would quietly cut short there. */
function wrappedGreps({ line, stopsAtFailure }: BashLine): string[] {
  const isReal = stopsAtFailure ? !SUBSTITUTION.test(line) : /\bset\s+-[a-z]*e|errexit/.test(line);
  return isReal || /\$\?|PIPESTATUS/.test(line) ? [] : [...new Set(line.match(GREP))];
}

const wrapGrep = (grep: string): string =>
  `! type -P ${grep} >/dev/null || function ${grep} { command ${grep} "$@" || return $(($? == 1 ? ${NOTHING_FOUND} : $?)); }`;

/**
 * `__mr_inside` tells, in an ERR trap, whether this subshell is within a substitution. Only a trace shows that: its
 * prefix grows by one for the line, the trap, the probe and each substitution, but not for `( )`, `|` or `&`. Before
 * version 4, bash runs the trap there even if the status is being tested.
 *
 * `__mr_blame STATUS…` finds the stage that has truly failed, if any: no more may end with 1 than there are greps.
 * `exit` runs no ERR trap, so it is made to: bash then decides whether its status is being tested.
 */
function substitutionTools(bash: BashLine): string {
  const { line } = bash;
  const realGreps = wrappedGreps(bash).length === 0 ? (line.match(GREP)?.length ?? 0) : 0;
  return `
__mr_inside() {
  ((BASH_SUBSHELL > 0 && BASH_VERSINFO > 3)) || return 1
  ${loadsCode(line) ? '[[ ${#BASH_SOURCE[@]} == 2 || ${#BASH_SOURCE[@]}${FUNCNAME[2]-} == 3exit ]] || return 1' : ''}
  [[ \${__mr_probed-} == "$BASHPID" ]] ||
    __mr_probed=$BASHPID __mr_trace=$(trap - DEBUG RETURN EXIT; unset BASH_XTRACEFD; PS4=+; { set -x; :; } 2>&1)
  [[ $__mr_trace == ++++* ]]
}
__mr_blame() {
  local __mr_grep='(^|[ /(])${GREP_NAMES} ' __mr_greps=$(($# > 1 ? ${realGreps} : 0))
  [[ $__mr_command =~ $__mr_grep ]] && __mr_greps=$((__mr_greps - 1))
  for __mr_blamed; do
    case $__mr_blamed in
      0 | ${SIGPIPE} | ${NOTHING_FOUND}) ;;
      1) [[ $# == 1 && $__mr_command =~ $__mr_grep ]] || ((__mr_greps-- > 0)) || return 0 ;;
      *) return 0
    esac
    shift
  done
  return 1
}
${/\bexit\b/.test(line) ? '__mr_return() { return "$1"; }; function exit { __mr_return "${1-$?}"; builtin exit "$@"; }' : ''}`;
}

/** The first failure ends the script. From a substitution, that takes a signal: bash would go on with half its text. */
function stoppingTraps(bash: BashLine): string {
  const inSubstitution = `if __mr_inside; then
    __mr_blame "\${@:2}" || { __mr_forgiven=$1; trap '(($? != __mr_forgiven)) || builtin exit 0' EXIT; return 0; }
    echo "substitution $__mr_blamed" >>"$__mr_file"
    ${mayCutOff(bash) ? '' : 'kill -TERM 0'}
  fi`;
  return `
set -E -o pipefail; __mr_forgiven=0
__mr_fail() { builtin exit $(($1 == ${NOTHING_FOUND} ? 1 : $1)); }
__mr_error() {
  ${SUBSTITUTION.test(bash.line) ? inSubstitution : ''}
  (($1 == ${SIGPIPE} && \${!#} == 0)) || __mr_fail "$1"
  for __mr_stage; do ((__mr_stage == 0 || __mr_stage == ${SIGPIPE})) || __mr_fail "$__mr_stage"; done
  __mr_forgiven=${SIGPIPE}
}
trap '__mr_command=$BASH_COMMAND __mr_error $? "\${PIPESTATUS[@]}"' ERR`;
}

/**
 * Unlike `pipefail`, these change nothing that the line can see. A substitution has failed if it ends with the
 * status of an untested failure.
 * The DEBUG trap runs before every command, so it does nothing unless a pipeline has just ended or a subshell begun.
 */
function watchingTraps({ line }: BashLine): string {
  const common = `
__mr_stages() { [[ $1 != *[1-9]*" "* ]] || echo "pipeline $1" >>"$__mr_file"; }
__mr_leave() {
  __mr_stages "$2"
  [[ \${__mr_last-} != "\${BASHPID-} $1" ]] || echo "substitution $1" >>"$__mr_file"
}
__mr_enter() {
  [[ $__mr_depth == "$BASH_SUBSHELL" ]] || { __mr_depth=$BASH_SUBSHELL; trap '__mr_leave $? "\${PIPESTATUS[*]}"' EXIT; }
}
__mr_depth=`;
  const substitutions = `
__mr_error() { if __mr_blame "$1" && __mr_inside; then __mr_last="$BASHPID $1"; __mr_enter; fi; }
set -E; trap 'case $BASH_SUBSHELL in 0) ;; *) __mr_command=$BASH_COMMAND __mr_error $? "$_"; esac' ERR`;
  const pipelines = `
__mr_step() { __mr_stages "$1"; __mr_enter; }
${loadsCode(line) ? '' : 'set -T'}
trap 'case \${PIPESTATUS[1]+p}$BASH_SUBSHELL in $__mr_depth) ;; *) __mr_step "\${PIPESTATUS[*]}" "$_"; esac' DEBUG RETURN`;
  return common + (SUBSTITUTION.test(line) ? substitutions : '') + (line.includes('|') ? pipelines : '');
}

/** How to start the line so that it notes its hidden failures in `file`. */
export function bashProgram(bash: BashLine, file: string): { argv: string[]; env: Record<string, string> } {
  const { line, args = [], stopsAtFailure } = bash;
  const prelude = [
    `unset __mr_prelude; __mr_file=${shellQuote(file)}`,
    // A `>(…)` inherits this, and so is waited for wherever its own output goes.
    line.includes('>(') ? 'exec 19>&2' : '',
    ...wrappedGreps(bash).map(wrapGrep),
    SUBSTITUTION.test(line) ? substitutionTools(bash) : '',
    stopsAtFailure ? stoppingTraps(bash) : watchingTraps(bash),
  ];
  const epilogue = stopsAtFailure ? '\nbuiltin exit "$(($? == __mr_forgiven ? 0 : $?))"' : '';
  return {
    argv: ['bash', '--norc', '-c', PRELUDE_CALL + line + epilogue, ...args],
    env: { __mr_prelude: prelude.join('\n') },
  };
}

/** A status with that of a grep that found nothing put right. */
export function ownStatus(bash: BashLine, status: number): number {
  return status === NOTHING_FOUND && wrappedGreps(bash).length > 0 ? Number(bash.stopsAtFailure) : status;
}

export function judge(bash: BashLine, file: string, status: number, stderrTail: string): Verdict {
  const notes = fs.existsSync(file) ? new Set(fs.readFileSync(file, 'utf8').trim().split('\n')) : [];
  const hidden = [...notes]
    .flatMap((note) => {
      const [kind, ...statuses] = note.split(' ');
      if (kind === 'substitution') return { part: 'a substitution', status: Number(statuses[0]) };
      return statuses.slice(0, -1).map((stage, index) => ({ part: `stage ${index + 1}`, status: Number(stage) }));
    })
    .filter((ending) => ending.status !== SIGPIPE && ownStatus(bash, ending.status) !== 0);
  const wasCutOff = hidden.length === 1 && mayCutOff(bash) && BROKEN_PIPE.test(stderrTail);
  return (wasCutOff ? undefined : hidden[0]) ?? { status: ownStatus(bash, status) };
}
