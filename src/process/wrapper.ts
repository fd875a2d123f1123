// The bash script that leads each supervised session. Its arguments: a private directory, the program's PATH, how many
// seconds the program has to wind up if `mr` dies, and the program. Its variables must not clash with the program's.

/**
 * Waits on descriptor 3, which closes when `mr` dies, even by SIGKILL. It then does the work of `killFamily`, but
 * leaves a nested session that has a watchdog of its own to that one.
 */
const WATCHDOG = `{
  read -r _ <&3
  while ((__mr_grace-- > 0)) && kill -0 $$; do sleep 1; done
  if [[ -r /proc/self/stat ]]; then
    for file in /proc/[0-9]*/stat; do read -r stat <"$file" && echo "\${stat%% *} \${stat##*) ? }"; done
  else ps -A -o pid= -o ppid= -o pgid= -o sess=; fi | {
    family=" $$ "
    while read -r pid parent group session _; do
      [[ $family == *" $parent "* || $family == *" $group "* || $family == *" $session "* ]] || continue
      [[ $session == $$ ]] || ! grep -qs __mr_grace "/proc/$session/cmdline" || continue
      family+="$pid "
      [[ $group == $$ ]] || kill -KILL -- "-$group"
    done
  }
  rm -rf "$__mr_dir"
  kill -KILL 0
} &`;

/** Node's pipes are sockets, on which opening /dev/stdout or /dev/stderr fails. So the program writes to FIFOs. */
const START = `__mr_dir=$1 __mr_path=$2 __mr_grace=$3; shift 3
trap '' TERM
${WATCHDOG}
trap - TERM
mkfifo "$__mr_dir/stdout" "$__mr_dir/stderr" 2>&3 || exit
echo made >&3
exec >"$__mr_dir/stdout" 2>"$__mr_dir/stderr"
echo opened >&3
exec 3>&- 4>&2 2>/dev/null
trap : TERM
`;
const RUN = '(PATH=${__mr_path:-$PATH}; exec -- "$@" 2>&4 4>&-)';
const RUN_AND_COUNT_UNREAD = `{ ${RUN}; __mr_status=$?; read -rn1 _ && wc -c >"$__mr_dir/unread"; exit $__mr_status; }`;
/** If `cat` is killed, the program sees an early end of its input and may well succeed. 141 is SIGPIPE. */
const EXIT = 'set -- "${PIPESTATUS[@]}"; exit $(($2 == 0 && $1 > 128 && $1 != 141 ? $1 : $2))';

/** With `counted`, the bytes that the program leaves unread are measured. */
export type InputKind = 'piped' | 'counted';

/** Input comes through `cat`, because opening /dev/stdin on a FIFO whose writer has finished would hang. */
export function wrapperScript(input: InputKind | undefined): string {
  if (!input) return `${START}${RUN}; exit`;
  return `${START}cat 4>&- | ${input === 'counted' ? RUN_AND_COUNT_UNREAD : RUN}; ${EXIT}`;
}
