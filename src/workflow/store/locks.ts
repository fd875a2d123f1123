import type { Owners } from './owners.ts';
import type { Sqlite } from './sqlite.ts';

/** Named locks, held for a run in this process or another. A lock ends with its run, or with its run's process. */
export class Locks {
  readonly #db: Sqlite;
  readonly #owners: Owners;

  constructor(db: Sqlite, owners: Owners) {
    this.#db = db;
    this.#owners = owners;
  }

  holder(name: string): string | undefined {
    const held = this.#db.get<{ owner: string; runId: string }>('SELECT owner, runId FROM locks WHERE name = ?', name);
    return held && this.#owners.isAlive(held.owner) ? held.runId : undefined;
  }

  /** Takes all the locks, or takes none and returns the id of a run that holds one of them. */
  tryAcquire(names: readonly string[], runId: string): string | undefined {
    return this.#db.transaction(() => {
      for (const name of names) {
        const holder = this.holder(name);
        if (holder !== undefined) return holder;
      }
      for (const name of names) {
        this.#db.run('INSERT OR REPLACE INTO locks VALUES (?, ?, ?)', name, this.#owners.self(), runId);
      }
      return undefined;
    });
  }

  release(names: readonly string[], runId: string): void {
    for (const name of names) this.#db.run('DELETE FROM locks WHERE name = ? AND runId = ?', name, runId);
  }
}
