import { type Context, Hono } from 'hono';
import { MrError, UsageError } from '../../base/errors.ts';
import { type JobReport, REPORT_VERSION } from '../../report/figures.ts';
import { type NodeRecord, RUN_KINDS, type RunRecord } from '../../workflow/store/records.ts';
import type { RunStore } from '../../workflow/store/store.ts';
import { perform } from '../run-actions.ts';
import { NODE_STATES, RUN_STATES } from '../states.ts';
import type { RunKeeper } from '../run-keeper.ts';
import { graphOf } from './graph.ts';
import { integer, limit, oneOf, text } from './query.ts';
import type { NodePage, RerunRequest, RunAction, RunPage } from './types.ts';
import { calendar, logPage, nodeDetail, nodeSummary, runDetail, runSummary } from './views.ts';

function listRuns(store: RunStore, c: Context): RunPage {
  const [size, parent] = [limit(c, 50, 200), text(c, 'parent')];
  const runs = store.runs.list({
    search: text(c, 'search'),
    kind: oneOf(c, 'kind', RUN_KINDS),
    state: oneOf(c, 'state', RUN_STATES),
    parentId: parent === 'any' ? undefined : parent === undefined ? null : store.runs.find(parent).id,
    before: integer(c, 'before'),
    limit: size + 1,
  });
  const next = runs.length > size ? runs[size - 1]!.seq : null;
  return { runs: runs.slice(0, size).map((run) => runSummary(store, run)), next };
}

function listNodes(store: RunStore, run: RunRecord, c: Context): NodePage {
  const [size, state] = [limit(c, 100, 500), oneOf(c, 'state', NODE_STATES)];
  const nodes = store.nodes(run).list({
    name: text(c, 'name'),
    search: text(c, 'search'),
    states: state && [state],
    scheduledFrom: integer(c, 'from'),
    scheduledTo: integer(c, 'to'),
    after: integer(c, 'after'),
    limit: size + 1,
  });
  return { nodes: nodes.slice(0, size).map(nodeSummary), next: nodes.length > size ? nodes[size - 1]!.id : null };
}

function findNode(store: RunStore, run: RunRecord, c: Context): NodeRecord {
  const node = store.nodes(run).get(Number(c.req.param('node')) || 0);
  if (!node) throw new MrError('MR_NOT_FOUND', `run ${run.id} has no such node.`);
  return node;
}

function findReport(store: RunStore, run: RunRecord, nodeId: number | undefined): JobReport {
  const report = store.documents(run).get<JobReport>('report', nodeId);
  if (!report) throw new MrError('MR_NOT_FOUND', 'there is no MapReduce job here, or it has not reported yet.');
  if (report.version > REPORT_VERSION) throw new MrError('MR_STORE', 'a newer version of mr wrote this. Upgrade mr.');
  // A job that died with its process could not say so.
  const owner = nodeId === undefined ? run : store.nodes(run).get(nodeId)!;
  return report.state === 'running' && owner.state !== 'running' ? { ...report, state: 'interrupted' } : report;
}

async function rerunRequest(c: Context): Promise<RerunRequest> {
  const body = (await c.req.text()) || '{}';
  const refuse = (): never => {
    throw new UsageError(
      'the body must be a JSON object with at most "failedOnly" (true or false) and "action" (a number).',
    );
  };
  let parsed: unknown;
  try {
    parsed = JSON.parse(body);
  } catch {
    refuse();
  }
  if (typeof parsed !== 'object' || parsed === null) return refuse();
  const { failedOnly = true, action, ...others } = parsed as RerunRequest;
  const isSound = typeof failedOnly === 'boolean' && (action === undefined || Number.isSafeInteger(action));
  return isSound && Object.keys(others).length === 0 ? { failedOnly, action } : refuse();
}

export function apiRoutes(store: RunStore, keeper: RunKeeper): Hono {
  const run = (c: Context): RunRecord => store.runs.find(c.req.param('id')!);
  return new Hono()
    .get('/runs', (c) => c.json(listRuns(store, c)))
    .get('/runs/:id', (c) => c.json<object>(runDetail(store, run(c))))
    .get('/runs/:id/graph', (c) => {
      const group = oneOf(c, 'group', ['true', 'false']);
      return c.json(graphOf(store.nodes(run(c)), group && group === 'true'));
    })
    .get('/runs/:id/nodes', (c) => c.json(listNodes(store, run(c), c)))
    .get('/runs/:id/nodes/:node', (c) => c.json<object>(nodeDetail(store, run(c), findNode(store, run(c), c))))
    .get('/runs/:id/calendar', (c) => c.json(calendar(store, run(c))))
    .get('/runs/:id/report', (c) => c.json(findReport(store, run(c), integer(c, 'node'))))
    .get('/runs/:id/logs', (c) => {
      const [nodeId, attempt, after, before] = ['node', 'attempt', 'after', 'before'].map((name) => integer(c, name));
      return c.json(logPage(store, run(c), { nodeId, attempt, after, before, limit: limit(c, 200, 1000) }));
    })
    .post('/runs/:id/:action{(?:suspend|resume|kill|rerun)}', async (c) => {
      const request = await rerunRequest(c);
      const id = await perform({ store, keeper }, run(c), c.req.param('action') as RunAction, request);
      return c.json<object>(runDetail(store, store.runs.find(id)));
    });
}
