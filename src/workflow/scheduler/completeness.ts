import type { Lineage, TargetRecord } from '../store/lineage.ts';
import { type Target, shortUri } from '../targets/target.ts';
import { digest, significant } from '../tasks/identity.ts';
import { serialise } from '../tasks/param.ts';
import type { TaskNode } from './node.ts';

/** A `conflict` is an output that exists, but was written by another task or with other parameters. */
export type Verdict =
  | { readonly kind: 'complete' }
  | { readonly kind: 'incomplete' | 'conflict'; readonly reason: string };

/** What is stored with an output to tell later which task wrote it. */
export function fingerprint({ definition, params }: TaskNode): NonNullable<TargetRecord['data']> {
  const digests = Object.entries(significant(definition, params)).map(([name, value]) => [name, digest(value)]);
  return { name: digest(definition.name), params: Object.fromEntries(digests) as Record<string, string> };
}

function wasWrittenBy(node: TaskNode, written: NonNullable<TargetRecord['data']>): boolean {
  if (written.name !== digest(node.definition.name)) return false;
  return Object.entries(node.definition.params).every(([name, declared]) => {
    const { significant: counts = true, default: fallback } = declared.options;
    if (!counts) return true;
    const value = digest(serialise(node.params[name]));
    if (Object.hasOwn(written.params, name)) return written.params[name] === value;
    // The parameter was added since, so the output stands for its default.
    return (
      value ===
      digest(fallback === undefined || typeof fallback === 'function' ? null : serialise(declared.parse(fallback)))
    );
  });
}

async function doubtAbout(target: Target, { doubt }: TargetRecord): Promise<string | undefined> {
  const name = shortUri(target.uri);
  if (doubt?.kind === 'stale') return `${name} was made from data that run ${doubt.runId} forced`;
  if (doubt?.kind === 'unfinished' && (await target.stamp?.()) !== doubt.before) {
    return `${name} was left unfinished by run ${doubt.runId}`;
  }
  return undefined;
}

/** Whether a task or an external has anything to do. */
export async function assess(node: TaskNode, lineage: Lineage): Promise<Verdict> {
  const { complete, kind } = node.definition;
  let reason: string | undefined;
  for (const target of node.targets) {
    const name = shortUri(target.uri);
    if (!(await target.exists())) {
      if (complete === undefined) reason ??= `${name} does not exist`;
      continue;
    }
    const record = kind === 'task' ? lineage.target(target.uri) : undefined;
    if (record?.writer && record.data && !wasWrittenBy(node, record.data)) {
      const history = `${name} was written by ${record.writer.key} in run ${record.writer.runId}`;
      return {
        kind: 'conflict',
        reason: `${history}, not by ${node.label}. Replace it with --force, or choose another output.`,
      };
    }
    if (record) reason ??= await doubtAbout(target, record);
  }
  if (complete !== undefined) reason ??= (await complete(node.params)) ? undefined : 'complete() is false';
  else if (node.targets.length === 0 && kind === 'task') reason = 'it has no output, so it runs every time';
  return reason === undefined ? { kind: 'complete' } : { kind: 'incomplete', reason };
}
