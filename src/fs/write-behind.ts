import fs from 'node:fs';
import { syncToDisk } from './files.ts';

const CHECK_INTERVAL_MS = 25;
const WORTHWHILE_BYTES = 16 * 2 ** 20;

/** Sends a file to the disk while `work` writes it, so that little is left for the sync that must follow. */
export async function writeBehind<T>(file: string, work: () => Promise<T>): Promise<T> {
  let syncedBytes = 0;
  let syncing: Promise<void> | undefined;
  // The system reports a failed write once, so a later sync would not repeat it.
  const errors: unknown[] = [];
  const syncIfWorthwhile = async (): Promise<void> => {
    const size = fs.statSync(file, { throwIfNoEntry: false })?.size ?? 0;
    if (size - syncedBytes < WORTHWHILE_BYTES) return;
    syncedBytes = size;
    await syncToDisk(file);
  };
  const timer = setInterval(() => {
    syncing ??= syncIfWorthwhile()
      .catch((error: unknown) => void errors.push(error))
      .finally(() => (syncing = undefined));
  }, CHECK_INTERVAL_MS);
  const result = await work().finally(() => {
    clearInterval(timer);
    return syncing;
  });
  if (errors.length > 0) throw errors[0];
  return result;
}
