import { UsageError } from '../errors.ts';
import { Application } from '../oozie/application.ts';
import { Findings } from '../oozie/findings.ts';
import { readJob } from '../oozie/job.ts';
import { readGraph } from '../oozie/workflow/definition.ts';
import { checkTransitions } from '../oozie/workflow/graph-rules.ts';
import { loadWorkflow } from '../oozie/workflow/load.ts';
import { mermaid } from '../oozie/workflow/mermaid.ts';
import { driveWorkflow } from '../oozie/workflow/run.ts';
import { type Skip, assertEnded, resubmitWorkflow, submitWorkflow } from '../oozie/workflow/stored.ts';
import { reflectInParent } from '../workflow/triggers/runs.ts';
import { checked, jobParser, operand, reportingFindings, runId, submissionOf } from './oozie-options.ts';
import { validate } from './oozie-validate.ts';
import { inForeground } from './foreground.ts';
import { dispatch } from './subcommands.ts';

const FAILED_NODES = 'oozie.wf.rerun.failnodes';
const SKIP_NODES = 'oozie.wf.rerun.skip.nodes';

async function run(args: string[]): Promise<number> {
  const options = await jobParser('workflow run', args)
    .usage("$0 [FILE] [options]\n\nRuns an Oozie workflow to its end, and prints the run's id.")
    .example('$0 --config job.properties --fs-root fs', '')
    .example('$0 app/workflow.xml -D day=2021-03-04', '')
    .parse();
  if (options.help) return 0;
  const submission = await submissionOf('workflow', options, operand(options));
  const loaded = checked((findings) => loadWorkflow(submission, findings));
  return inForeground(options, ({ store }) => submitWorkflow(store, loaded), driveWorkflow);
}

function chooseSkip(failed: boolean, skipped: string | undefined): Skip {
  if (failed === (skipped !== undefined)) {
    throw new UsageError('say what to run again, with exactly one of --failed, --skip NODES and --all.');
  }
  return failed
    ? 'succeeded'
    : skipped!
        .split(',')
        .map((name) => name.trim())
        .filter(Boolean);
}

async function rerun(args: string[]): Promise<number> {
  const options = await jobParser('workflow rerun', args)
    .usage(
      '$0 ID [options]\n\nRuns an ended workflow again under its id. The definition is read again; nothing is cleaned up.',
    )
    .options({
      failed: { type: 'boolean', describe: `Skip every node that ended OK, like ${FAILED_NODES}=true` },
      skip: { type: 'string', requiresArg: true, describe: `Nodes to skip, with commas between, like ${SKIP_NODES}` },
      all: { type: 'boolean', describe: 'Skip nothing' },
    })
    .conflicts('all', 'skip')
    .example('$0 last --failed', '')
    .example('$0 12 --skip extract,clean -D limit=10', '')
    .parse();
  if (options.help) return 0;
  const id = runId(options);
  return inForeground(
    options,
    async ({ store }) => {
      const record = store.runs.find(id);
      const merged = await submissionOf('workflow', options, undefined, readJob(store, record, 'workflow'));
      assertEnded(record);
      const { [FAILED_NODES]: failed, [SKIP_NODES]: skipped, ...properties } = merged.properties;
      const skip = chooseSkip(
        options.failed || failed?.trim().toLowerCase() === 'true',
        options.all ? '' : (options.skip?.toString() ?? skipped),
      );
      resubmitWorkflow(
        store,
        record.id,
        checked((findings) => loadWorkflow({ ...merged, properties }, findings)),
        skip,
      );
      return record;
    },
    (host, fullId) => driveWorkflow(host, fullId).finally(() => reflectInParent(host.store, fullId)),
  );
}

async function graph(args: string[]): Promise<number> {
  const options = await jobParser('workflow graph', args)
    .usage('$0 [FILE] [options]\n\nPrints a workflow as a Mermaid flowchart.')
    .hide('quiet')
    .hide('verbose')
    .example('$0 app/workflow.xml > graph.mmd', '')
    .parse();
  if (options.help) return 0;
  const submission = await submissionOf('workflow', options, operand(options));
  const findings = new Findings({ hasProperties: false });
  const nodes = readGraph(new Application('workflow', submission, findings).root, findings);
  checkTransitions(nodes, findings);
  // A picture helps to mend a broken graph, so it is printed either way.
  console.log(mermaid(nodes));
  findings.check();
  return 0;
}

export function workflow(args: string[]): Promise<number> {
  const table = {
    run: ['Run a workflow', run],
    validate: ['Say what is wrong with a definition', (rest: string[]) => validate('workflow', rest)],
    rerun: ['Run an ended workflow again, or only its failed nodes', rerun],
    graph: ['Print a workflow as Mermaid', graph],
  } as const;
  const examples = [
    'mr workflow validate app/workflow.xml',
    'mr workflow run --config job.properties --fs-root fs',
    'mr workflow rerun last --failed',
  ];
  return reportingFindings(() => dispatch('workflow', table, examples, args));
}
