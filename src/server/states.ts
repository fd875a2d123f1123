// Shared by the API and the page.
import type { NodeState, RunState } from '../workflow/store/records.ts';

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
