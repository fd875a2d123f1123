// V8 aborts the whole process when one large allocation, such as a growing Map's, crosses a thread's heap limit, and
// the kernel may kill it first. No JavaScript runs after either, so a shell stands by to say what to do.
import { machineMemory } from '../base/machine.ts';
import { sayIfKilled } from '../process/unsupervised.ts';

export const MEMORY_ADVICE =
  'Emit records instead of keeping them, and loop over `values` instead of collecting them; or allow more with ' +
  'NODE_OPTIONS=--max-old-space-size=MEGABYTES.';
const MESSAGE = `mr: the process died during a job. Unless it was killed on purpose, a function ran out of memory. ${MEMORY_ADVICE}`;
/** No heap limit that leaves room for a job is near before the process is this large. */
const HARMLESS_BYTES = 96 * 2 ** 20;
const CHECK_MS = 100;

function isMemoryHigh(): boolean {
  const bytes = process.memoryUsage.rss();
  if (bytes < HARMLESS_BYTES) return false;
  const heapLimit = process.getBuiltinModule('node:v8').getHeapStatistics().heap_size_limit;
  return bytes > Math.min(heapLimit, machineMemory()) / 4;
}

export class OutOfMemoryNotice {
  private checks: NodeJS.Timeout | undefined;
  private endShell: (() => Promise<unknown>) | undefined;

  /** The shell is started once memory is high, or `atOnce` if the functions will leave this thread no time to look. */
  watch(atOnce: boolean): void {
    const check = (): void => {
      if (!this.endShell && (atOnce || isMemoryHigh())) this.endShell = sayIfKilled(MESSAGE);
    };
    this.checks ??= setInterval(check, CHECK_MS).unref();
    check();
  }

  async dismiss(): Promise<void> {
    const { endShell } = this;
    clearInterval(this.checks);
    this.checks = this.endShell = undefined;
    await endShell?.();
  }
}
