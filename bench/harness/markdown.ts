// Results as Markdown whose columns line up, for the terminal and for the docs.
import type { Verdict } from './bars.ts';
import type { CaseResult, ContenderResult } from './run-case.ts';

const MEASURES = ['Program', 'Wall, s', 'Range (runs)', 'CPU, s', 'Peak RSS, MB'];

/** Three significant digits, or a whole number. */
export function figure(value: number): string {
  return value >= 100 ? value.toFixed(0) : value.toPrecision(3);
}

export function table(header: string[], rows: string[][]): string {
  const widths = header.map((title, column) => Math.max(3, title.length, ...rows.map((row) => row[column]!.length)));
  const line = (cells: string[]): string => `| ${cells.map((cell, i) => cell.padEnd(widths[i]!)).join(' | ')} |`;
  return [header, widths.map((width) => '-'.repeat(width)), ...rows].map(line).join('\n');
}

function contenderRow({ name, samples, median, checked, problem }: ContenderResult): string[] {
  if (!median) return [name, '', '', '', '', problem?.kind === 'missing' ? 'missing' : 'FAILED'];
  const walls = samples.map((sample) => sample.wallSeconds);
  return [
    name,
    figure(median.wallSeconds),
    `${figure(Math.min(...walls))}–${figure(Math.max(...walls))} (${walls.length})`,
    median.cpuSeconds.toFixed(2),
    median.peakRssMb.toFixed(0),
    checked ? 'equal' : 'not compared',
  ];
}

function verdictRow({ text, value, unit, atLeast, atMost, goal, outcome }: Verdict): string[] {
  const limits = [
    ...(atLeast === undefined ? [] : [`at least ${atLeast}${unit}`]),
    ...(atMost === undefined ? [] : [`at most ${atMost}${unit}`]),
  ];
  return [
    text,
    value === undefined ? '' : `${figure(value)}${unit}`,
    limits.join(', ') + (goal ? ' (goal)' : ''),
    outcome === 'reported' ? '' : outcome,
  ];
}

function verdictSentence(verdict: Verdict): string {
  const [text, value, bar, outcome] = verdictRow({ ...verdict, goal: false });
  if (!value) return `${text} was not measured.`;
  return `${text} is ${value}${outcome ? ` (${verdict.goal ? 'goal' : 'bar'} ${outcome}: ${bar})` : ''}.`;
}

function problemSentence({ name, problem }: ContenderResult): string[] {
  return problem ? [`${name} ${problem.kind === 'missing' ? 'is missing' : 'failed'}: ${problem.message}`] : [];
}

export function renderCase({ title, scale, contenders, verdicts }: CaseResult): string {
  const blocks = [
    `### ${title}${scale === 1 ? '' : ` (at ${scale} times that size; the bars are for full size)`}`,
    table([...MEASURES, 'Output'], contenders.map(contenderRow)),
  ];
  if (verdicts.length > 0) blocks.push(table(['Figure', 'Measured', 'Bar', 'Result'], verdicts.map(verdictRow)));
  return [...blocks, ...contenders.flatMap(problemSentence)].join('\n\n');
}

/** A case for the performance page, where only programs that gave a right result have a row. */
export function renderPublished({ title, contenders, verdicts }: CaseResult): string {
  const rows = contenders.filter(({ median }) => median).map((contender) => contenderRow(contender).slice(0, -1));
  const notes = [...verdicts.map(verdictSentence), ...contenders.flatMap(problemSentence)];
  return [`### ${title}`, table(MEASURES, rows), notes.map((note) => `- ${note}`).join('\n')].join('\n\n').trimEnd();
}

/** The closing lines of a run: every missed bar and every problem, then the totals. */
export function renderSummary(results: CaseResult[]): string {
  const bars = results.flatMap(({ name, verdicts }) => verdicts.filter((v) => !v.goal).map((v) => ({ name, ...v })));
  const having = (outcome: Verdict['outcome']): typeof bars => bars.filter((bar) => bar.outcome === outcome);
  return [
    ...having('missed').map((bar) => `missed: ${bar.name}, ${verdictRow(bar).slice(0, 3).join(', ')}`),
    ...results.flatMap(({ name, contenders }) =>
      contenders.flatMap((c) => (c.problem ? [`${c.problem.kind}: ${name}, ${c.name}`] : [])),
    ),
    `Bars: ${having('met').length} met, ${having('missed').length} missed, ${having('not measured').length} not measured`,
  ].join('\n');
}
