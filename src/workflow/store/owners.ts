import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import Libsql from 'libsql';
import { isBusy } from './sqlite.ts';

/**
 * Tells live processes from dead ones. A process that owns runs holds an exclusive lock on a file of its own, which
 * the system frees however the process ends. Unlike a pid, that cannot be mistaken for a later process.
 */
export class Owners {
  readonly #directory: string;
  #self: { id: string; lock: Libsql.Database } | undefined;

  constructor(directory: string) {
    this.#directory = directory;
  }

  /** This process's id as an owner. It is alive from the first call until `close`. */
  self(): string {
    if (this.#self === undefined) {
      fs.mkdirSync(this.#directory, { recursive: true });
      const id = randomUUID();
      const lock = new Libsql(this.#file(id));
      lock.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
      this.#self = { id, lock };
    }
    return this.#self.id;
  }

  isAlive(id: string): boolean {
    if (id === this.#self?.id) return true;
    if (!fs.existsSync(this.#file(id))) return false;
    const probe = new Libsql(this.#file(id));
    try {
      // Only a read, so that two probes cannot take each other for the owner.
      probe.exec('PRAGMA busy_timeout = 0; SELECT count(*) FROM sqlite_master');
    } catch (error) {
      if (isBusy(error)) return true;
      throw error;
    } finally {
      probe.close();
    }
    fs.rmSync(this.#file(id), { force: true });
    return false;
  }

  close(): void {
    if (this.#self === undefined) return;
    fs.rmSync(this.#file(this.#self.id), { force: true });
    this.#self.lock.close();
    this.#self = undefined;
  }

  #file(id: string): string {
    return path.join(this.#directory, `${id}.lock`);
  }
}
