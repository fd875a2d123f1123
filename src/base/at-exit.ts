/** They share one listener, since Node warns of more than ten. */
const cleanups = new Set<() => void>();

function runCleanups(): void {
  for (const cleanup of cleanups) {
    try {
      cleanup();
    } catch {
      // The process is ending for a reason of its own, which this must not hide.
    }
  }
}

/** Runs `cleanup` if the process exits in the middle of a job. Returns a function that takes it back. */
export function atExit(cleanup: () => void): () => void {
  if (cleanups.size === 0) process.on('exit', runCleanups);
  cleanups.add(cleanup);
  return () => {
    if (cleanups.delete(cleanup) && cleanups.size === 0) process.off('exit', runCleanups);
  };
}
