// Decides what a run has to do: which tasks are complete, forced, or out of date because of a forced one.
import { UsageError } from '../../base/errors.ts';
import { suggest } from '../nearest.ts';
import type { Lineage, Writer } from '../store/lineage.ts';
import { significant } from '../tasks/identity.ts';
import type { Settings } from '../tasks/settings.ts';
import { flatten } from '../tasks/shapes.ts';
import { Task, type TaskType } from '../tasks/task.ts';
import { assess } from './completeness.ts';
import { type Discovery, Graph } from './graph.ts';
import { NODES, type TaskNode, unwrapped } from './node.ts';

export interface ForceOptions {
  /** Runs tasks even if complete: `true` for those asked for, or names for every such task upstream of them. */
  readonly force?: boolean | readonly string[];
  /** With `force`, also redoes whatever was made from the forced tasks' outputs. */
  readonly downstream?: boolean;
  /** With `downstream`, the tasks that may be run again although nothing asked for requires them. */
  readonly known?: readonly TaskType[];
}

export interface Plan extends Discovery {
  readonly graph: Graph;
  /** Outputs that were made from those of forced tasks. */
  readonly stale: ReadonlySet<string>;
}

interface Forcing {
  /** Reasons by identity. */
  readonly forced: Map<string, string>;
  readonly stale: Set<string>;
  /** Tasks to run whether or not an incomplete one requires them. */
  readonly roots: Task[];
}

/** The whole graph, whatever is complete. */
export async function survey(tasks: unknown, settings: Settings, signal?: AbortSignal): Promise<Discovery> {
  return new Graph(settings, () => {}, signal).discover(tasks);
}

function chooseForced({ shape, added }: Discovery, force: true | readonly string[]): TaskNode[] {
  if (force === true) return unwrapped(flatten(shape, NODES));
  const names = [...new Set(added.map((node) => node.definition.name))];
  const unknown = force.find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw new UsageError(`there is no task ${unknown} to force here. ${suggest(unknown, names)}`);
  return unwrapped(added.filter((node) => force.includes(node.definition.name)));
}

/** The task that wrote an output, if what the store holds is enough to name it again. */
function revive({ name, params }: Writer, known: readonly TaskType[], settings: Settings): Task | undefined {
  const definition = known.find((type) => type.definition.name === name)?.definition;
  if (definition === undefined || JSON.stringify(params).includes('***')) return undefined;
  try {
    const task = new Task(definition, params);
    return JSON.stringify(significant(definition, settings.paramsOf(task))) === JSON.stringify(params)
      ? task
      : undefined;
  } catch (error) {
    if (error instanceof UsageError) return undefined;
    throw error;
  }
}

async function findForcing(tasks: unknown, options: ForceOptions, context: PlanContext): Promise<Forcing> {
  const { force, downstream, known = [] } = options;
  const { settings, lineage, signal } = context;
  const forcing: Forcing = { forced: new Map(), stale: new Set(), roots: [] };
  if (!force && downstream) throw new UsageError('--downstream goes with --force, which says where to start.');
  if (!force) return forcing;

  const whole = await survey(tasks, settings, signal);
  const chosen = chooseForced(whole, force);
  for (const node of chosen) forcing.forced.set(node.identity, 'forced');
  if (force !== true) forcing.roots.push(...chosen.map((node) => new Task(node.definition, node.params)));
  if (!downstream) return forcing;

  for (const node of whole.added) {
    if (forcing.forced.has(node.identity) || !node.dependencies.some(({ identity }) => forcing.forced.has(identity)))
      continue;
    forcing.forced.set(node.identity, 'downstream of a forced task');
  }
  // Lineage reaches what the graph does not: dynamic dependencies, and tasks that were asked for in other runs.
  const outputs = whole.added.filter(({ identity }) => forcing.forced.has(identity)).flatMap((node) => node.targets);
  const inGraph = new Set(outputs.map(({ uri }) => uri));
  const reached = new Set(inGraph);
  for (const uri of reached) {
    for (const made of lineage.madeFrom(uri)) {
      forcing.stale.add(made);
      reached.add(made);
    }
  }
  for (const uri of forcing.stale) {
    const writer = lineage.target(uri)?.writer;
    const task = writer && !inGraph.has(uri) ? revive(writer, known, settings) : undefined;
    if (task && (await writes(task, uri, settings))) forcing.roots.push(task);
  }
  return forcing;
}

/** A task of the same name, run elsewhere or with other settings, may not be the one that wrote it. */
async function writes(task: Task, uri: string, settings: Settings): Promise<boolean> {
  const { shape } = await new Graph(settings, (node) => void (node.state = 'skipped')).discover(task);
  return (shape as TaskNode).targets.some((target) => target.uri === uri);
}

export interface PlanContext {
  readonly settings: Settings;
  readonly lineage: Lineage;
  readonly signal?: AbortSignal;
}

export async function plan(tasks: unknown, options: ForceOptions, context: PlanContext): Promise<Plan> {
  const { forced, stale, roots } = await findForcing(tasks, options, context);

  async function judge(node: TaskNode): Promise<void> {
    const { kind } = node.definition;
    if (kind === 'wrapper') return;
    const isStale = stale.size > 0 && node.targets.some(({ uri }) => stale.has(uri));
    if (kind === 'task')
      node.forced = forced.get(node.identity) ?? (isStale ? 'downstream of a forced task' : undefined);
    node.reason = node.forced;
    if (node.forced !== undefined) return;
    const verdict = await assess(node, context.lineage);
    if (verdict.kind === 'complete') node.state = 'skipped';
    else if (verdict.kind === 'incomplete')
      [node.state, node.reason] = [kind === 'task' ? 'pending' : 'missing', verdict.reason];
    else if (options.force) node.forced = node.reason = 'forced, to replace output written with other parameters';
    else [node.state, node.error] = ['failed', verdict.reason];
  }

  const graph = new Graph(context.settings, judge, context.signal);
  const { shape, added } = await graph.discover([tasks, roots]);
  return { graph, shape: (shape as unknown[])[0], added, stale };
}
