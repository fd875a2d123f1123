import { shortUri } from '../targets/target.ts';
import type { TaskNode } from './node.ts';

const OUTLINES = { task: ['[', ']'], external: ['[(', ')]'], wrapper: ['([', '])'] } as const;

/** Mermaid's character references keep text from being read as syntax or markup. */
export function mermaidText(text: string): string {
  return text.replaceAll(/["#&<>`$|\\%\n\r]/g, (character) => `#${character.charCodeAt(0)};`);
}

/** A flowchart in which data flows from each task to those that require it. */
export function mermaid(nodes: readonly TaskNode[], withOutputs: boolean): string {
  const ids = new Map(nodes.map((node, index) => [node, `n${index}`]));
  const boxes = nodes.map((node) => {
    const [open, close] = OUTLINES[node.definition.kind];
    const caption = [node.label, ...(withOutputs ? node.targets.map(({ uri }) => shortUri(uri)) : [])];
    return `  ${ids.get(node)}${open}"${caption.map(mermaidText).join('<br>')}"${close}`;
  });
  const arrows = nodes.flatMap((node) => node.dependencies.map((from) => `  ${ids.get(from)} --> ${ids.get(node)}`));
  return ['flowchart TD', ...boxes, ...arrows].join('\n');
}
