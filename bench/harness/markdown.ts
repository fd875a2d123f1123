// Results as Markdown whose columns line up, so the terminal and the docs show the same text.
import type { Verdict } from './bars.ts';
import type { CaseResult, ContenderResult } from './run-case.ts';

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

export function renderCase({ title, scale, contenders, verdicts }: CaseResult): string {
  const blocks = [
    `### ${title}${scale === 1 ? '' : ` (at ${scale} times that size; the bars are for full size)`}`,
    table(['Program', 'Wall, s', 'Range (runs)', 'CPU, s', 'Peak RSS, MB', 'Output'], contenders.map(contenderRow)),
  ];
  if (verdicts.length > 0) blocks.push(table(['Figure', 'Measured', 'Bar', 'Result'], verdicts.map(verdictRow)));
  for (const { name, problem } of contenders) {
    if (problem) blocks.push(`${name} ${problem.kind === 'missing' ? 'is missing' : 'failed'}: ${problem.message}`);
  }
  return blocks.join('\n\n');
}

export function renderSuite(results: CaseResult[]): string {
  const machines = new Set(results.map((result) => result.machine));
  return [`Measured on ${[...machines].join('; ')}.`, ...results.map(renderCase)].join('\n\n');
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
