import { loadDescription } from '../runtime/code/program.ts';
import type { JobDescription } from '../plan/description.ts';
import { type TrialCode, describeTrial } from './trial.ts';

/** Gives a worker the job of one trial of `mr check`. */
export default async function trialJob({ code, settings, trial }: TrialCode): Promise<JobDescription> {
  return describeTrial(await loadDescription(code), settings, trial);
}
