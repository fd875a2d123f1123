// A state is always shown by shape or word as well as by colour.
import type { VNode } from 'preact';
import type { AttemptState } from '../../workflow/store/records.ts';
import type { NodeState, RunState, StateCounts } from '../api/types.ts';
import { NODE_STATES } from '../states.ts';
import { number } from './format.ts';

type State = RunState | NodeState | AttemptState;

const RING = 'M8 1.75a6.25 6.25 0 1 0 0 12.5a6.25 6.25 0 0 0 0-12.5';
const CLOCK = `${RING}M8 4.75V8l2 1.5`;
const SHAPES: Record<State, string> = {
  succeeded: `${RING}M5.4 8.2l1.8 1.8 3.4-3.8`,
  skipped: `${RING}M5.5 8h5M8.5 6l2 2-2 2`,
  failed: `${RING}M5.9 5.9l4.2 4.2M10.1 5.9l-4.2 4.2`,
  timedout: CLOCK,
  missing: 'M8 2.2l6.3 11.2H1.7zM8 6.6v3M8 11.5v.1',
  running: 'M8 1.75a6.25 6.25 0 1 0 6.25 6.25',
  retrying: 'M13.6 5.2A6.25 6.25 0 1 0 14.25 8M14 1.8v3.6h-3.6',
  waiting: CLOCK,
  pending: RING,
  blocked: `${RING}M3.7 3.7l8.6 8.6`,
  suspended: `${RING}M6.5 5.75v4.5M9.5 5.75v4.5`,
  killed: `${RING}M6.2 6.2h3.6v3.6H6.2z`,
  interrupted: `${RING}M8 4.8v3.7M8 11v.1`,
};

export function StateIcon({ state }: { state: State }): VNode {
  return (
    <svg class="icon" data-state={state} viewBox="0 0 16 16" role="img" aria-label={state}>
      <path d={SHAPES[state]} />
    </svg>
  );
}

export function Badge({ state, status }: { state: State; status?: string | null }): VNode {
  const saysMore = status && status.toLowerCase() !== state && status !== 'OK';
  return (
    <span class="badge" data-state={state}>
      <span aria-hidden="true">
        <StateIcon state={state} />
      </span>
      {state}
      {saysMore && <small>{status}</small>}
    </span>
  );
}

export function statesOf(counts: StateCounts): NodeState[] {
  return NODE_STATES.filter((state) => counts[state]);
}

export function totalOf(counts: StateCounts): number {
  return Object.values(counts).reduce((total, count) => total + count, 0);
}

export function countsText(counts: StateCounts): string {
  return statesOf(counts)
    .map((state) => `${number(counts[state]!)} ${state}`)
    .join(', ');
}

/** Fills from the left as work gets done. */
export function CountBar({ counts }: { counts: StateCounts }): VNode {
  const done: NodeState[] = ['skipped', 'succeeded'];
  const states = [...done.filter((state) => counts[state]), ...statesOf(counts).filter((one) => !done.includes(one))];
  return (
    <span class="count-bar" role="img" aria-label={countsText(counts)} title={countsText(counts)}>
      {states.map((state) => (
        <i key={state} data-state={state} style={{ flexGrow: counts[state] }} />
      ))}
    </span>
  );
}
