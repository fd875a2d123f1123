import { machineCores, machineMemory } from '../../base/machine.ts';
import { DEFAULT_TASK_MEMORY } from '../../runtime/settings.ts';

/** Jobs that ask within this time of each other divide the cores, where the first would take them all. */
const GATHER_MS = 20;

export interface Share {
  readonly cores: number;
  readonly memory: number;
}

interface Waiter {
  readonly wish: Partial<Share>;
  readonly grant: (share: Share) => void;
}

/** The cores and buffer memory that jobs running together divide between them, first come first served. */
export class Budget {
  readonly #total: Share;
  readonly #free: { cores: number; memory: number };
  readonly #waiting = new Set<Waiter>();
  #isDividing = false;

  constructor({ cores = machineCores(), memory = Math.floor(machineMemory() / 4) }: Partial<Share> = {}) {
    this.#total = { cores, memory };
    this.#free = { cores, memory };
  }

  /** Waits for a share, which must be given back. A wish for more than the whole budget gets the whole. */
  take(wish: Partial<Share>, signal: AbortSignal): Promise<Share> {
    return new Promise((resolve, reject) => {
      signal.throwIfAborted();
      const leave = (): void => {
        this.#waiting.delete(waiter);
        this.#divideSoon();
        reject(signal.reason);
      };
      const grant = (share: Share): void => {
        signal.removeEventListener('abort', leave);
        resolve(share);
      };
      const waiter = { wish, grant };
      signal.addEventListener('abort', leave);
      this.#waiting.add(waiter);
      this.#divideSoon();
    });
  }

  giveBack({ cores, memory }: Share): void {
    this.#free.cores += cores;
    this.#free.memory += memory;
    this.#divideSoon();
  }

  #divideSoon(): void {
    if (this.#waiting.size === 0 || this.#isDividing) return;
    this.#isDividing = true;
    setTimeout(() => this.#divide(), GATHER_MS);
  }

  #divide(): void {
    this.#isDividing = false;
    const [total, free] = [this.#total, this.#free];
    for (const waiter of this.#waiting) {
      const cores = Math.min(
        waiter.wish.cores ?? Math.max(1, Math.floor(free.cores / this.#waiting.size)),
        total.cores,
      );
      const fairMemory = Math.floor(cores * Math.min(DEFAULT_TASK_MEMORY, total.memory / total.cores));
      const memory = Math.min(waiter.wish.memory ?? fairMemory, total.memory);
      if (cores > free.cores || memory > free.memory) return;
      free.cores -= cores;
      free.memory -= memory;
      this.#waiting.delete(waiter);
      waiter.grant({ cores, memory });
    }
  }
}
