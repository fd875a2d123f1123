// The table in which each load leaves its completion marker, inside the transaction that writes its rows.
import { createHash } from 'node:crypto';
import { type Connection, tableName } from './connection.ts';

/** Its name carries the version of its format. */
const MARKERS = 'mr_loads_v1';
const DEFINITION = `id CHAR(64) PRIMARY KEY, table_name TEXT NOT NULL, load_key TEXT NOT NULL,
  loads INTEGER NOT NULL, row_count BIGINT, loaded_at VARCHAR(32)`;

/** Several processes may try at once. */
export async function createTable(connection: Connection, table: string, definition: string): Promise<void> {
  if (await connection.columns(table)) return;
  try {
    await connection.execute(`CREATE TABLE ${tableName(connection, table)} ${definition}`);
  } catch (error) {
    if ((await connection.columns(table)) === undefined) throw error;
  }
}

export class Marker {
  readonly #connection: Connection;
  readonly #table: string;
  readonly #key: string;
  readonly #id: string;

  constructor(connection: Connection, table: string, key: string) {
    this.#connection = connection;
    this.#table = connection.literal(table);
    this.#key = connection.literal(key);
    this.#id = connection.literal(
      createHash('sha256')
        .update(JSON.stringify([table, key]))
        .digest('hex'),
    );
  }

  /** Must come before the transaction, since MySQL commits at any CREATE. */
  async prepare(): Promise<void> {
    const options = this.#connection.dialect === 'mysql' ? ' ENGINE = InnoDB COLLATE = utf8mb4_bin' : '';
    await createTable(this.#connection, MARKERS, `(${DEFINITION})${options}`);
  }

  async exists(): Promise<boolean> {
    return (await this.#connection.columns(MARKERS)) !== undefined && (await this.#loads()) > 0;
  }

  /** Writes the marker, which makes any other load of the same rows wait. True if it was there already. */
  async claim(): Promise<boolean> {
    const onConflict =
      this.#connection.dialect === 'mysql' ? 'ON DUPLICATE KEY UPDATE' : 'ON CONFLICT (id) DO UPDATE SET';
    await this.#connection.execute(
      `INSERT INTO ${MARKERS} (id, table_name, load_key, loads) VALUES (${this.#id}, ${this.#table}, ${this.#key}, 1)
       ${onConflict} loads = ${MARKERS}.loads + 1`,
    );
    return (await this.#loads()) > 1;
  }

  complete(rowCount: number): Promise<void> {
    const now = new Date().toISOString();
    return this.#connection.execute(
      `UPDATE ${MARKERS} SET row_count = ${rowCount}, loaded_at = '${now}' WHERE id = ${this.#id}`,
    );
  }

  /** For when the table's rows are gone. */
  async forgetTable(except: 'this' | 'none'): Promise<void> {
    const spared = except === 'this' ? ` AND id <> ${this.#id}` : '';

    await this.#connection.execute(`DELETE FROM ${MARKERS} WHERE table_name = ${this.#table}${spared}`);
  }

  async #loads(): Promise<number> {
    const { rows } = await this.#connection.query(`SELECT loads FROM ${MARKERS} WHERE id = ${this.#id}`);
    return Number(rows[0]?.[0] ?? 0);
  }
}
