import { UsageError } from '../../base/errors.ts';
import { settingsOf } from '../../workflow/build.ts';
import { loadExports } from '../../workflow/load-module.ts';
import { suggest } from '../../workflow/nearest.ts';
import { mermaid } from '../../workflow/scheduler/mermaid.ts';
import { survey } from '../../workflow/scheduler/plan.ts';
import { spelledAs } from '../../workflow/tasks/settings.ts';
import { type TaskType, isTaskType } from '../../workflow/tasks/task.ts';
import { overview } from '../subcommands.ts';
import { table } from '../table.ts';
import { BACKFILL_OPTIONS, backfillTasks } from './task-backfill.ts';
import { type OptionTable, type TaskFlags, parseTaskFlags } from './task-flags.ts';
import { CONFIG_OPTION, BUILD_OPTIONS, runTasks, settingsOptions } from './task-run.ts';

interface Subcommand {
  readonly summary: string;
  readonly options: OptionTable;
  readonly examples: readonly string[];
  /** Absent from a subcommand that names no task. */
  readonly act?: (type: TaskType, flags: TaskFlags, known: readonly TaskType[]) => Promise<number>;
}

const SUBCOMMANDS: Readonly<Record<string, Subcommand>> = {
  run: {
    summary: 'Run a task, and whatever it needs that is not complete',
    options: BUILD_OPTIONS,
    examples: [
      'mr task run pipeline.ts WordCount --input-file in.txt',
      'mr task run pipeline.ts Report --date 2018-08-27 --Extract.limit 10 --dry-run',
      'mr task run pipeline.ts Report --date 2018-08-27 --force Extract --downstream',
    ],
    act: (type, flags, known) => runTasks([type(flags.given)], flags, known),
  },
  backfill: {
    summary: 'Run a task for every missing date or hour of a range',
    options: { ...BACKFILL_OPTIONS, ...BUILD_OPTIONS },
    examples: ['mr task backfill pipeline.ts Report --from 2018-08-01 --to 2018-09-01'],
    act: (type, flags, known) => runTasks(backfillTasks(type, flags), flags, known),
  },
  graph: {
    summary: 'Print a task and all that it requires as a Mermaid flowchart',
    options: { ...CONFIG_OPTION, outputs: { type: 'boolean', describe: "Show each task's outputs" } },
    examples: ['mr task graph pipeline.ts Report --date 2018-08-27 > report.mmd'],
    act: printGraph,
  },
  list: { summary: 'List the tasks that a module exports', options: {}, examples: ['mr task list pipeline.ts'] },
};

const MODULE_FILE = /^(?!-).*\.[cm]?[jt]s$/;

async function printGraph(type: TaskType, flags: TaskFlags): Promise<number> {
  const { added } = await survey(type(flags.given), settingsOf(settingsOptions(flags)));
  console.log(mermaid(added, flags.isSet('outputs')));
  const broken = added.filter(({ error }) => error !== undefined);
  for (const { label, error } of broken) console.error(`mr: ${label} failed in ${error}`);
  return broken.length > 0 ? 1 : 0;
}

function help(): string {
  const examples = Object.values(SUBCOMMANDS).map((subcommand) => subcommand.examples[0]!);
  const hint = "`mr task run MODULE TASK --help` lists a task's parameters.";
  return overview('mr task COMMAND MODULE [TASK] [options]', SUBCOMMANDS, examples, hint);
}

function listing(types: readonly TaskType[]): string {
  const definitions = types.map(({ definition }) => definition);
  return table(
    definitions.map(({ name, params, description }) => [name, Object.keys(params).join(', '), description ?? '']),
  );
}

/** A task goes by its own name or the one it is exported under. With no name, it is the default or only export. */
function chooseTask(exported: ReadonlyMap<string, TaskType>, name: string | undefined): TaskType | undefined {
  const types = new Set(exported.values());
  if (name === undefined) return exported.get('default') ?? (types.size === 1 ? [...types][0] : undefined);
  const byName = new Map([...exported, ...[...types].map((type) => [type.definition.name, type] as const)]);
  const type = byName.get(spelledAs(name, [...byName.keys()]));
  if (type !== undefined) return type;
  const names = [...types].map(({ definition }) => definition.name);
  throw new UsageError(`the module exports no task "${name}". ${suggest(name, names)}`);
}

export async function task([command, ...args]: string[]): Promise<number> {
  if (command === undefined) throw new UsageError(`\`mr task\` needs a command.\n\n${help()}`);
  if (['--help', '-h', 'help'].includes(command)) {
    console.log(help());
    return 0;
  }
  if (!Object.hasOwn(SUBCOMMANDS, command)) {
    throw new UsageError(`there is no command "task ${command}". ${suggest(command, Object.keys(SUBCOMMANDS))}`);
  }
  const { summary, options, examples, act } = SUBCOMMANDS[command]!;
  const wantsHelp = args.includes('--help') || args.includes('-h');
  const showHelp = (more = ''): number => {
    const usage = `$0 MODULE${act ? ' [TASK] [parameters] [options]' : ''}\n\n${summary}.${more}`;
    parseTaskFlags(`task ${command}`, ['--help'], options, { usage, examples });
    return 0;
  };

  // The module must be loaded before its task's flags can be parsed.
  const at = args.findIndex((word) => MODULE_FILE.test(word));
  if (at < 0 && wantsHelp) return showHelp();
  if (at < 0) throw new UsageError(`name a TypeScript or JavaScript module, as in \`${examples[0]}\`.`);
  const [file, name] = args.splice(at, args[at + 1]?.startsWith('-') === false ? 2 : 1) as [string, string?];
  const exported = await loadExports(file, isTaskType);
  const known = [...new Set(exported.values())];
  if (known.length === 0) throw new UsageError(`${file} exports no task. Write \`export const Name = task({ … })\`.`);

  const type = act && chooseTask(exported, name);
  if (type === undefined && wantsHelp) return showHelp(`\n\nTasks:\n${listing(known)}`);
  if (act === undefined) {
    console.log(listing(known));
    return 0;
  }
  if (type === undefined) throw new UsageError(`name a task straight after ${file}:\n${listing(known)}`);
  const { definition } = type;
  const usage = `$0 [parameters] [options]\n\n${definition.description ?? summary}\n\n--TASK.PARAMETER sets one for any task in the graph.`;
  const invocation = `task ${command} ${file} ${definition.name}`;
  return act(type, parseTaskFlags(invocation, args, options, { usage, examples: [] }, definition), known);
}
