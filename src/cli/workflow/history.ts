import { RUN_KINDS, type RunState } from '../../workflow/store/records.ts';
import { withStore } from '../../workflow/store/store.ts';
import { label } from '../../workflow/tasks/identity.ts';
import { table } from '../table.ts';
import { VALUE } from '../parser.ts';
import { elapsed, localTime, positionals, printJson, storeParser, wholeNumber } from './store-output.ts';

const STATES: RunState[] = ['pending', 'running', 'suspended', 'succeeded', 'failed', 'killed', 'interrupted'];
const MAX_NAME_LENGTH = 100;

export async function history(args: string[]): Promise<number> {
  const usage = '$0 [TEXT]\n\nLists runs, newest first. TEXT is part of an id, a name or a parameter.';
  const argv = storeParser('history', args, usage)
    .option('state', { choices: STATES, describe: 'Only runs in this state' })
    .option('kind', { choices: RUN_KINDS, describe: 'Only runs of this kind' })
    .option('limit', { type: 'string', default: '20', describe: 'How many to list' })
    .option('before', { ...VALUE, describe: 'Only runs older than this one' })
    .example('$0 --state failed', 'The latest failures')
    .example('$0 WordCount --json', 'Runs of one task, as JSON')
    .parseSync();
  const [search] = positionals('history', argv._, 0, 1, 'at most one text to search for');
  const limit = wholeNumber('limit', argv.limit, 1);

  const runs = await withStore(({ runs: stored }) => {
    const before = argv.before === undefined ? undefined : stored.find(argv.before).seq;
    return stored.list({ search, state: argv.state, kind: argv.kind, before, limit });
  });
  if (argv.json) printJson(runs);
  else if (runs.length === 0) console.error('No runs found. `mr task run` starts one.');
  else {
    const rows = runs.map((run) => {
      const name = run.kind === 'task' ? label(run.name, run.params ?? {}) : run.name;
      const shown = name.length > MAX_NAME_LENGTH ? `${name.slice(0, MAX_NAME_LENGTH - 1)}…` : name;
      return [run.id, run.kind, run.state, localTime(run.createdAt), elapsed(run), shown];
    });
    console.log(table([['ID', 'KIND', 'STATE', 'STARTED', 'TOOK', 'NAME'], ...rows]));
  }
  return 0;
}
