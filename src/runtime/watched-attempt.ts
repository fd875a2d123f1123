import { killFamily } from '../process/family.ts';
import { Pulse } from '../operator/pulse.ts';
import type { TaskFailure } from './tasks/protocol.ts';

/** How long an attempt has to end by itself, and so to reap its command, before its thread is ended. */
const GRACE_MS = 500;
/** Instead, while its command is unreaped: one whose thread is ended stays a zombie. */
const REAPING_GRACE_MS = 3000;
/** Added to the timeout until the first sign of life, for starting a thread and loading the job. */
const START_ALLOWANCE_MS = 20_000;

/** The calling thread's hold on a running attempt. */
export class WatchedAttempt {
  readonly pulse = new Pulse();
  /** Why it was stopped. */
  reason: TaskFailure | undefined;
  private readonly terminator = new AbortController();
  private grace: NodeJS.Timeout | undefined;
  private beats = 0;
  private silentMs = -START_ALLOWANCE_MS;

  /** Aborted when the attempt is to be given up without its help. */
  get terminate(): AbortSignal {
    return this.terminator.signal;
  }

  /** Counted in ticks, not by the clock, so that a suspended machine does not time out. */
  tick(elapsedMs: number, timeoutMs: number): void {
    this.silentMs = this.pulse.beats === this.beats ? this.silentMs + elapsedMs : 0;
    this.beats = this.pulse.beats;
    if (timeoutMs === 0 || this.silentMs < timeoutMs) return;
    const message =
      `it timed out: no record was read or written for ${timeoutMs / 1000} s. If it needs longer, raise ` +
      '--task-timeout, or have it report a status or a counter as it works.';
    this.stop({ code: 'MR_TIMEOUT', message });
  }

  stop(reason: TaskFailure): void {
    if (this.reason) return;
    this.reason = reason;
    this.pulse.cancel();
    this.killChild();
    this.grace = setTimeout(() => {
      this.grace = setTimeout(() => this.terminator.abort(), this.pulse.child === 0 ? 0 : REAPING_GRACE_MS);
    }, GRACE_MS);
  }

  end(): void {
    clearTimeout(this.grace);
    this.killChild();
  }

  private killChild(): void {
    if (this.pulse.child !== 0) killFamily(this.pulse.child);
  }
}
