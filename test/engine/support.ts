import { job } from 'mr-engine';
import { sandbox } from '../support/sandbox.ts';

/** In the calling thread, where functions may use the test's variables. */
export const HERE = { workers: 0, maxAttempts: 1 };
export const IN_THREADS = { workers: 2, maxAttempts: 1 };
/** Many tasks and spills, so that partial results really are merged. */
export const IN_PIECES = { ...HERE, splitSize: 64, memory: '4K' };

export const of = (...records) => job.from(records);

/** The one part file that a job writes. */
export async function written(someJob, options = {}) {
  const box = sandbox();
  await someJob.run({ ...HERE, ...options, output: box.at('out') });
  return box.read('out/part-00000');
}
