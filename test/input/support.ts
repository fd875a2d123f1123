import { type CollectOptions, type FileSource, job } from 'mr-engine';

/** The records of a source, in input order. */
export async function recordsOf(source: FileSource<unknown>, options: CollectOptions = {}) {
  const pairs = await job
    .from(source)
    .map((record, emit) => emit(0, record))
    .collect({ workers: 0, maxAttempts: 1, ...options });
  return pairs.map(([, record]) => record);
}

export const SEED = Number(process.env.SEED ?? 20_261_231);
