// Piscina would load the worker with require(), and Node 20 aborts the whole process if a thread is ended while it
// requires an ES module. A thread that a short job never needed is often at just that point.
const WORKER = './worker.js';

export = { run: import(WORKER).then((worker: { default: unknown }) => worker.default) };
