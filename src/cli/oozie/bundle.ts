import { UsageError } from '../../base/errors.ts';
import { loadBundle } from '../../oozie/bundle/load.ts';
import { driveBundle, rerunBundle, submitBundle } from '../../oozie/bundle/run.ts';
import {
  checked,
  jobParser,
  operand,
  reportingFindings,
  rerunOptions,
  runId,
  submissionOf,
  withRerunOptions,
} from './oozie-options.ts';
import { validate } from './oozie-validate.ts';
import { inForeground } from '../workflow/foreground.ts';
import { dispatch } from '../subcommands.ts';

async function run(args: string[]): Promise<number> {
  const options = await jobParser('bundle run', args)
    .usage("$0 [FILE] [options]\n\nRuns the coordinators of a bundle side by side, and prints the run's id.")
    .example('$0 --config job.properties --fs-root fs', '')
    .parse();
  if (options.help) return 0;
  const submission = await submissionOf('bundle', options, operand(options));
  const loaded = checked((findings) => loadBundle(submission, findings));
  return inForeground(options, ({ store }) => submitBundle(store, loaded), driveBundle);
}

async function rerun(args: string[]): Promise<number> {
  const options = await withRerunOptions(jobParser('bundle rerun', args))
    .usage("$0 ID [options]\n\nRuns ended actions of a bundle's coordinators again, after deleting their outputs.")
    .option('coordinator', { type: 'string', requiresArg: true, describe: 'Names in the bundle, with commas between' })
    .example('$0 last --failed', '')
    .example('$0 12 --coordinator clean,report --date 2021-03-04', '')
    .parse();
  if (options.help) return 0;
  const [id, chosen] = [runId(options), rerunOptions(options)];
  const names = options.coordinator?.toString().split(',');
  if (!names && chosen.actions === undefined && chosen.dates === undefined && !chosen.failedOnly) {
    throw new UsageError('say what to run again, with --coordinator, --date, --action or --failed.');
  }
  return inForeground(
    options,
    ({ store }) => store.runs.find(id),
    (host, fullId) => rerunBundle(host, host.store.runs.find(fullId), names, chosen),
  );
}

export function bundle(args: string[]): Promise<number> {
  const table = {
    run: ['Run a bundle', run],
    validate: ['Say what is wrong with a definition', (rest: string[]) => validate('bundle', rest)],
    rerun: ["Run some of its coordinators' actions again", rerun],
  } as const;
  return reportingFindings(() =>
    dispatch('bundle', table, ['mr bundle run --config job.properties --fs-root fs'], args),
  );
}
