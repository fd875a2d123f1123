// Shared by the API and the page.
import type { NodeState, RunKind, RunState } from '../workflow/store/records.ts';

export const RUN_KINDS: readonly RunKind[] = ['task', 'workflow', 'coordinator', 'bundle', 'schedule', 'job'];

export const RUN_STATES: readonly RunState[] = [
  'running',
  'failed',
  'succeeded',
  'suspended',
  'interrupted',
  'killed',
  'pending',
];

/** By how much they call for attention: a group of nodes is shown in the first state that it has. */
export const NODE_STATES: readonly NodeState[] = [
  'failed',
  'missing',
  'running',
  'retrying',
  'killed',
  'interrupted',
  'waiting',
  'blocked',
  'pending',
  'succeeded',
  'skipped',
];
