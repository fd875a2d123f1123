import { driveSchedule, loadSchedule, submitSchedule } from '../../workflow/schedule-run.ts';
import { formatTime } from '../../workflow/triggers/calendar.ts';
import type { TriggerHost } from '../../workflow/triggers/runs.ts';
import type { ActionEnding } from '../../workflow/triggers/trigger.ts';
import { parser } from '../parser.ts';
import { inForeground } from './foreground.ts';
import { positionals, wholeNumber } from './store-output.ts';
import { dispatch } from '../subcommands.ts';
import { guarded } from './task-run.ts';

const OPERANDS = 'a module, and the name of a schedule if it exports several';
const DEFAULT_LIMIT = 20;

/** Tasks run in this process, so it needs the same guard as `mr task run`. */
export function driveGuarded(host: TriggerHost, id: string): Promise<ActionEnding> {
  return guarded(() => driveSchedule(host, id));
}

async function run(args: string[]): Promise<number> {
  const options = await parser('schedule run', args)
    .usage(
      "$0 MODULE [NAME] [options]\n\nRuns a module's schedule, catching up on past times, and prints the run's id.",
    )
    .options({
      config: {
        type: 'string',
        array: true,
        requiresArg: true,
        describe: 'A TOML or JSON file of parameters by task; or $MR_CONFIG',
      },
      quiet: { type: 'boolean', describe: 'Print only how the run ended' },
    })
    .example('$0 nightly.ts', '')
    .parse();
  if (options.help) return 0;
  const [module, name] = positionals('schedule run', options._, 1, 2, OPERANDS);
  const config = options.config?.toReversed() ?? (process.env.MR_CONFIG ? [process.env.MR_CONFIG] : []);
  return inForeground(options, ({ store }) => submitSchedule(store, module!, name, config), driveGuarded);
}

async function plan(args: string[]): Promise<number> {
  const options = await parser('schedule plan', args)
    .usage(
      "$0 MODULE [NAME] [options]\n\nLists a schedule's first times in UTC, each with the hour that its task gets. Runs nothing.",
    )
    .option('limit', { type: 'string', requiresArg: true, describe: `How many [default: ${DEFAULT_LIMIT}]` })
    .example('$0 nightly.ts --limit 5', '')
    .parse();
  if (options.help) return 0;
  const [module, name] = positionals('schedule plan', options._, 1, 2, OPERANDS);
  const limit = wholeNumber('limit', options.limit, 1) ?? DEFAULT_LIMIT;
  const { schedule: loaded } = await loadSchedule(module!, name);
  let number = 0;
  for (const time of loaded.times(Date.now())) {
    console.log(`${formatTime(time)}  ${loaded.tick(time).hour}`);
    if (++number === limit) break;
  }
  return 0;
}

export function schedule(args: string[]): Promise<number> {
  const table = {
    run: ['Run tasks as their times come and their data arrives', run],
    plan: ['List the times', plan],
  } as const;
  return dispatch('schedule', table, ['mr schedule plan nightly.ts', 'mr schedule run nightly.ts'], args);
}
