import path from 'node:path';
import { MrError } from '../../base/errors.ts';
import { shortUri } from '../targets/target.ts';
import type { TaskNode } from './node.ts';

function ancestors(uri: string): string[] {
  const found: string[] = [];
  if (!path.isAbsolute(uri)) return found;
  for (let parent = path.dirname(uri); parent !== '/'; parent = path.dirname(parent)) found.push(parent);
  return found;
}

/** Which task writes each target. Two may not share one, nor may one write inside another's directory. */
export class Claims {
  readonly #writers = new Map<string, TaskNode>();
  /** For each directory, a task that writes somewhere below it. */
  readonly #writersBelow = new Map<string, TaskNode>();

  writerOf(uri: string): TaskNode | undefined {
    return this.#writers.get(uri);
  }

  add(node: TaskNode): void {
    for (const { uri } of node.targets) {
      const above = ancestors(uri);
      refuseRival(node, this.#writers.get(uri), `both claim the output ${shortUri(uri)}`);
      refuseRival(node, this.#writersBelow.get(uri), `both write in ${shortUri(uri)}`);
      for (const parent of above) refuseRival(node, this.#writers.get(parent), `both write in ${parent}`);
      this.#writers.set(uri, node);
      for (const parent of above) if (!this.#writersBelow.has(parent)) this.#writersBelow.set(parent, node);
    }
  }

  remove(node: TaskNode): void {
    for (const { uri } of node.targets) {
      if (this.#writers.get(uri) === node) this.#writers.delete(uri);
      for (const parent of ancestors(uri))
        if (this.#writersBelow.get(parent) === node) this.#writersBelow.delete(parent);
    }
  }
}

function refuseRival(node: TaskNode, rival: TaskNode | undefined, clash: string): void {
  if (rival === undefined || rival === node) return;
  const advice = 'Give each task its own output, for instance by putting its parameters in the path.';
  throw new MrError('MR_TARGET_CLAIMED', `${rival.label} and ${node.label} ${clash}. ${advice}`);
}
