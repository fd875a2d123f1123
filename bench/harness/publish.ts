// The committed results, and the parts of the performance page that are made from them.
import fs from 'node:fs';
import path from 'node:path';
import { renderChart } from './chart.ts';
import { renderPublished } from './markdown.ts';
import { ROOT, source } from './places.ts';
import { type CaseResult, describeMachine } from './run-case.ts';

const FORMAT_VERSION = 1;
const DOCS = path.join(ROOT, 'docs');
const PAGE = path.join(DOCS, 'performance.md');

export function saveResults(file: string, cases: CaseResult[]): void {
  const round = (_: string, value: unknown): unknown => (typeof value === 'number' ? +value.toPrecision(4) : value);
  fs.mkdirSync(path.dirname(file), { recursive: true });
  fs.writeFileSync(file, `${JSON.stringify({ version: FORMAT_VERSION, cases }, round, 2)}\n`);
}

function loadResults(file: string): CaseResult[] {
  if (!fs.existsSync(file)) return [];
  const { version, cases } = JSON.parse(fs.readFileSync(file, 'utf8')) as { version: number; cases: CaseResult[] };
  if (version !== FORMAT_VERSION) throw new Error(`${file} has format ${version}; expected ${FORMAT_VERSION}.`);
  return cases;
}

/** The page with a suite's text between `<!-- bench:SUITE -->` and `<!-- /bench:SUITE -->`, or else in a new section. */
export function withSuite(page: string, suite: string, machine: string, tables: string): string {
  const [open, close] = [`<!-- bench:${suite} -->`, `<!-- /bench:${suite} -->`];
  const section = [open, `From \`npm run bench -- ${suite}\` on ${machine}.`, tables, close].join('\n\n');
  if (!page.includes(open)) return `${page}\n## ${suite}\n\n${section}\n`;
  return page.replace(new RegExp(`${open}[^]*?${close}`), () => section);
}

/** The page with a suite's results. */
function withResults(page: string, suite: string, results: CaseResult[]): string {
  const machines = new Set(results.map((result) => result.machine));
  const chart = results.some((result) => result.charted) ? [`![Wall times](bench-${suite}.svg)`] : [];
  return withSuite(page, suite, [...machines].join('; '), [...chart, ...results.map(renderPublished)].join('\n\n'));
}

/** For a suite that measures by itself. */
export function publishTables(suite: string, tables: string): void {
  fs.writeFileSync(PAGE, withSuite(fs.readFileSync(PAGE, 'utf8'), suite, describeMachine(), tables));
}

/** Cases that were not just run keep their earlier results, so a long suite can be measured a case at a time. */
export function publish(suite: string, caseNames: string[], fresh: CaseResult[]): void {
  const file = source(`results/${suite}.json`);
  const known = [...fresh, ...loadResults(file)];
  const results = caseNames.flatMap((name) => known.find((result) => result.name === name) ?? []);
  saveResults(file, results);
  const charted = results.filter((result) => result.charted);
  if (charted.length > 0) fs.writeFileSync(path.join(DOCS, `bench-${suite}.svg`), renderChart(charted));
  fs.writeFileSync(PAGE, withResults(fs.readFileSync(PAGE, 'utf8'), suite, results));
}
