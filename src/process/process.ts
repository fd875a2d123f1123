import { type ChildProcess, execFile, spawn } from 'node:child_process';
import fs from 'node:fs';
import net from 'node:net';
import path from 'node:path';
import { promisify } from 'node:util';
import { MrError, errorCode } from '../base/errors.ts';
import type { Pulse } from '../operator/pulse.ts';
import { killGroup } from './process-group.ts';

/**
 * Node's pipes are sockets, on which opening /dev/stdin, /dev/stdout or /dev/stderr fails. So the program writes to
 * FIFOs, and reads through `cat`, because opening a FIFO whose writer has finished would hang. The background job
 * waits on descriptor 3, and kills the whole group when that closes: also when `mr` itself is killed. The
 * program's PATH may lack these tools, so it is set last; and its variables may have any ordinary name.
 */
const WRAPPER = `__mr_dir=$1 __mr_path=$2; shift 2
{ read -r _ <&3; kill -KILL 0; } &
mkfifo "$__mr_dir/stdout" "$__mr_dir/stderr" 2>&3 || exit
echo made >&3
exec >"$__mr_dir/stdout" 2>"$__mr_dir/stderr"
echo opened >&3
exec 4>&2 2>/dev/null
cat 3>&- 4>&- | `;
const RUN = 'PATH=${__mr_path:-$PATH} "$@" 2>&4 3>&- 4>&-';
const RUN_AND_COUNT_UNREAD = `{ ${RUN}; __mr_status=$?; read -rn1 _ && wc -c >"$__mr_dir/unread"; exit $__mr_status; }`;
/** If `cat` is killed, the program sees an early end of its input and may well succeed. 141 is SIGPIPE. */
const EXIT = '; set -- "${PIPESTATUS[@]}"; exit $(($2 == 0 && $1 > 128 && $1 != 141 ? $1 : $2))';

export interface Program {
  readonly argv: readonly string[];
  readonly cwd: string;
  readonly env: Readonly<Record<string, string | undefined>>;
  /** Measures how much of its input the program leaves unread. */
  readonly countsUnread?: boolean;
}

function openFifo(file: string): number {
  return fs.openSync(file, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
}

/** A program in a process group of its own, with real pipes. `stop` must be called. */
export class PipedProcess {
  /** As a shell gives it: 128 + the signal if one ended the program. */
  readonly status: Promise<number>;
  private readonly child: ChildProcess;
  private readonly dir: string;
  private readonly pulse: Pulse;
  /** Descriptors that no socket owns yet. */
  private unowned: number[] = [];

  /** `dir` is an empty directory for the pipes. */
  constructor({ argv, cwd, env, countsUnread }: Program, dir: string, pulse: Pulse) {
    this.dir = dir;
    this.pulse = pulse;
    this.child = spawn(
      'bash',
      [
        '--norc',
        '-c',
        WRAPPER + (countsUnread ? RUN_AND_COUNT_UNREAD : RUN) + EXIT,
        'mr',
        dir,
        env.PATH ?? '',
        ...argv,
      ],
      {
        cwd,
        env: { ...env, PATH: process.env.PATH ?? env.PATH },
        stdio: ['pipe', 'ignore', 'ignore', 'pipe'],
        detached: true,
      },
    );
    pulse.child = this.child.pid ?? 0;
    this.status = new Promise((resolve, reject) => {
      this.child.once('error', (cause) => {
        const code = errorCode(cause) === 'ENOENT' ? 'MR_COMMAND_UNUSABLE' : 'MR_COMMAND_FAILED';
        reject(new MrError(code, `bash could not be started in ${cwd}: ${cause.message}`, { cause }));
      });
      this.child.once('exit', (status, signal) => {
        resolve(status ?? 128 + process.getBuiltinModule('node:os').constants.signals[signal!]);
      });
    });
    for (const stream of this.child.stdio ?? []) stream?.on('error', () => {});
  }

  get stdin(): net.Socket {
    return this.child.stdin as net.Socket;
  }

  /** Known once the program has ended, if it was to be measured. */
  get unreadBytes(): number {
    const file = path.join(this.dir, 'unread');
    return fs.existsSync(file) ? 1 + Number(fs.readFileSync(file, 'utf8')) : 0;
  }

  /** Resolves once the program is starting. Its stdout is read as `onread` says. */
  async open(onread: net.OnReadOpts): Promise<{ stdout: net.Socket; stderr: net.Socket }> {
    await this.expect('made');
    for (const name of ['stdout', 'stderr']) this.unowned.push(openFifo(path.join(this.dir, name)));
    // Reading a FIFO that has no writer yet would look like its end.
    await this.expect('opened');
    const [stdout, stderr] = this.unowned.splice(0);
    return {
      stdout: new net.Socket({ fd: stdout, writable: false, onread } as net.SocketConstructorOpts),
      stderr: new net.Socket({ fd: stderr, writable: false }),
    };
  }

  /** Whether any process of the group is running or waiting for the disk. */
  async isBusy(): Promise<boolean> {
    const { stdout } = await promisify(execFile)('ps', ['-A', '-o', 'pgid=', '-o', 'stat=']).catch(() => ({
      stdout: '',
    }));
    return new RegExp(`^\\s*${this.child.pid}\\s+[RDU]`, 'm').test(stdout);
  }

  /** Kills whatever is left of the group. */
  async stop(): Promise<void> {
    if (this.child.pid !== undefined) killGroup(this.child.pid);
    await this.status.catch(() => {});
    this.pulse.child = 0;
    for (const stream of this.child.stdio ?? []) stream?.destroy();
    for (const descriptor of this.unowned.splice(0)) fs.closeSync(descriptor);
  }

  private async expect(word: string): Promise<void> {
    const control = this.child.stdio?.[3] as net.Socket | undefined;
    const message = new Promise<string>((resolve) => {
      control?.once('data', (data) => resolve(data.toString().trim())).once('close', () => resolve(''));
    });
    const heard = await Promise.race([message, this.child.pid === undefined ? this.status : message]);
    this.pulse.throwIfCancelled();
    if (heard === word) return;
    const advice = 'Check that disk, or choose another with --tmp-dir.';
    throw new MrError(
      'MR_COMMAND_FAILED',
      `the pipes for a command could not be made in ${this.dir}. ${advice}\n${heard}`,
    );
  }
}
