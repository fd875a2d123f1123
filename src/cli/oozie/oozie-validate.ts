import { KINDS, type JobKind, type Submission } from '../../oozie/submission.ts';
import { loadBundle } from '../../oozie/bundle/load.ts';
import { loadCoordinator } from '../../oozie/coordinator/load.ts';
import { Findings, displayPath } from '../../oozie/findings.ts';
import { readSource } from '../../oozie/properties.ts';
import { loadWorkflow } from '../../oozie/workflow/load.ts';
import { parseDocument } from '../../oozie/xml/document.ts';
import { checked, jobParser, operand, submissionOf } from './oozie-options.ts';

const LOADERS: Record<JobKind, (submission: Submission, findings: Findings) => unknown> = {
  workflow: (submission, findings) => loadWorkflow(submission, findings, 'error'),
  coordinator: loadCoordinator,
  bundle: loadBundle,
};

/** Like Oozie's, each `validate` takes a file of any of the three kinds. */
function kindOfFile(file: string | undefined): JobKind | undefined {
  const source = file === undefined ? undefined : readSource(file);
  const root = source && parseDocument(source, new Findings());
  return (Object.keys(KINDS) as JobKind[]).find((kind) => root?.name === `${kind}-app`);
}

export async function validate(command: JobKind, args: string[]): Promise<number> {
  const options = await jobParser(`${command} validate`, args)
    .usage(
      `$0 [FILE] [options]\n\nSays all that is wrong with a ${command}. Variables are checked only if there are properties.`,
    )
    .hide('quiet')
    .hide('verbose')
    .example(`$0 app/${command}.xml`, '')
    .example('$0 --config job.properties --fs-root fs', '')
    .parse();
  if (options.help) return 0;
  const file = operand(options);
  const kind = kindOfFile(file) ?? command;
  const submission = await submissionOf(kind, options, file);
  const hasProperties = options.config !== undefined || options.D !== undefined;
  checked((findings) => LOADERS[kind](submission, findings), new Findings({ hasProperties }));
  console.error(`${file === undefined ? `The ${kind}` : displayPath(file)} is valid.`);
  return 0;
}
