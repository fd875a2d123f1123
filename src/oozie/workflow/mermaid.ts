import { mermaidText } from '../../workflow/scheduler/mermaid.ts';
import { type WorkflowGraph, type Node, START, transitionLabel } from './definition.ts';

const OUTLINES = {
  start: ['((', '))'],
  end: ['(((', ')))'],
  kill: ['>', ']'],
  decision: ['{', '}'],
  fork: ['[/', '\\]'],
  join: ['[\\', '/]'],
  action: ['[', ']'],
} as const;

const MAX_LABEL_LENGTH = 80;

function quoted(text: string): string {
  const short = text.length > MAX_LABEL_LENGTH ? `${text.slice(0, MAX_LABEL_LENGTH - 1)}…` : text;
  return `"${mermaidText(short)}"`;
}

function caption({ name, body }: Node): string {
  return name === START ? 'start' : body ? `${name} (${body.name})` : name;
}

export function workflowMermaid(nodes: WorkflowGraph): string {
  // Names cannot serve as ids: `end` is one of Mermaid's keywords.
  const ids = new Map([...nodes.keys()].map((name, index) => [name, `n${index}`]));
  const lines = ['flowchart TD'];
  for (const node of nodes.values()) {
    const [open, close] = OUTLINES[node.kind];
    lines.push(`  ${ids.get(node.name)}${open}${quoted(caption(node))}${close}`);
  }
  for (const node of nodes.values()) {
    for (const transition of node.transitions.filter(({ to }) => ids.has(to))) {
      const label = transitionLabel(transition);
      const arrow = (label === 'error' ? '-.->' : '-->') + (label && label !== 'ok' ? `|${quoted(label)}|` : '');
      lines.push(`  ${ids.get(node.name)} ${arrow} ${ids.get(transition.to)}`);
    }
  }
  return lines.join('\n');
}
