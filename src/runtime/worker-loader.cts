// Piscina would load the worker with require(), and Node 20 aborts the whole process if a thread is ended while it
// requires an ES module. A thread that a short job never needed is often at just that point.

/** Set by the build: the worker's files, each after those that it imports. */
declare const WORKER_FILES: readonly string[];

/** One file at a time, since import() opens all the files of a graph at once, and every thread does so together. */
async function loadWorker(): Promise<unknown> {
  let last: { default?: unknown } = {};
  for (const file of WORKER_FILES) last = await import(file);
  return last.default;
}

export = { run: loadWorker() };
