import { counted } from '../../base/counted.ts';
import { formatDuration } from '../execution/time.ts';
import type { NodeState } from '../store/records.ts';

const MAX_PROBLEMS_SHOWN = 20;

/** What became of one task. In a dry run, `pending` means that it would run. */
export interface TaskResult {
  readonly task: string;
  readonly name: string;
  readonly state: NodeState;
  readonly reason?: string | null;
  readonly error?: string | null;
}

const HEADINGS: Partial<Record<NodeState, string>> = {
  skipped: 'already complete',
  succeeded: 'ran',
  failed: 'failed',
  missing: 'missing',
  blocked: 'blocked',
  interrupted: 'interrupted',
  killed: 'killed',
};

export function indented(text: string, spaces: number): string {
  return text.replaceAll('\n', `\n${' '.repeat(spaces)}`);
}

function families(tasks: readonly TaskResult[]): string {
  const counts = new Map<string, number>();
  for (const { name } of tasks) counts.set(name, (counts.get(name) ?? 0) + 1);
  return [...counts].map(([name, count]) => (count === 1 ? name : `${name} ×${count}`)).join(', ');
}

/** One line for each task that failed or is missing, up to a limit. */
export function problems(tasks: readonly TaskResult[]): string[] {
  const found = tasks.filter(({ state }) => state === 'failed' || state === 'missing');
  const lines = found
    .slice(0, MAX_PROBLEMS_SHOWN)
    .map(
      ({ task, state, error, reason }) => `${task} ${state === 'failed' ? 'failed' : 'is missing'}: ${error ?? reason}`,
    );
  return found.length > lines.length ? [...lines, `… and ${found.length - lines.length} more`] : lines;
}

export function summary(runId: string, state: string, tasks: readonly TaskResult[], elapsedMs: number): string {
  const lines = [`Run ${runId} ${state} after ${formatDuration(elapsedMs)}: ${counted(tasks.length, 'task')}`];
  for (const [group, heading] of Object.entries(HEADINGS)) {
    const members = tasks.filter((task) => task.state === group);
    if (members.length > 0) lines.push(`  ${`${members.length} ${heading}`.padEnd(22)}  ${families(members)}`);
  }
  const found = problems(tasks);
  if (found.length > 0) lines.push('', ...found.map((line) => indented(line, 2)), '', `Logs: mr logs ${runId}`);
  if (state === 'interrupted') lines.push('Running it again finishes the rest.');
  return lines.join('\n');
}

const DRY_RUN_VERBS: Partial<Record<NodeState, string>> = {
  pending: 'would run',
  skipped: 'complete',
  failed: 'would fail',
};

export function dryRunReport(tasks: readonly TaskResult[]): string {
  const lines = tasks.map(({ task, state, reason, error }) => {
    const why = error ?? reason;
    return `${(DRY_RUN_VERBS[state] ?? state).padEnd(10)}  ${task}${why ? `: ${indented(why, 12)}` : ''}`;
  });
  const toRun = tasks.filter(({ state }) => state === 'pending').length;
  return [...lines, `${toRun} of ${counted(tasks.length, 'task')} would run.`].join('\n');
}
