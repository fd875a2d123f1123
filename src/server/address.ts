import type { RunStore } from '../workflow/store/store.ts';

/** The server holds this lock in the name of its URL. It ends with the process, however that ends. */
const LOCK = 'mr serve';

/** The URL of the server that is running on this store, if any. */
export function serverUrl(store: RunStore): string | undefined {
  return store.locks.holder(LOCK);
}

/** Returns the URL of another server, if there is one. */
export function claimStore(store: RunStore, url: string): string | undefined {
  return store.locks.tryAcquire([LOCK], url);
}
