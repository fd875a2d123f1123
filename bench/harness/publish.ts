// The committed results, and the parts of the docs that are made from them.
import fs from 'node:fs';
import path from 'node:path';
import { renderChart } from './chart.ts';
import { renderSuite } from './markdown.ts';
import { ROOT, source } from './places.ts';
import type { CaseResult } from './run-case.ts';

const FORMAT_VERSION = 1;
const DOCS = path.join(ROOT, 'docs');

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

/** Rewrites what stands between `<!-- bench:SUITE -->` and `<!-- /bench:SUITE -->` on any page in docs/. */
function fillDocs(suite: string, markdown: string): void {
  const section = new RegExp(`(<!-- bench:${suite} -->)[^]*?(<!-- /bench:${suite} -->)`);
  for (const name of fs.readdirSync(DOCS).filter((f) => f.endsWith('.md'))) {
    const page = fs.readFileSync(path.join(DOCS, name), 'utf8');
    const filled = page.replace(section, (_, open: string, close: string) => `${open}\n\n${markdown}\n\n${close}`);
    if (filled !== page) fs.writeFileSync(path.join(DOCS, name), filled);
  }
}

/** Cases that were not just run keep their earlier results, so a long suite can be measured a case at a time. */
export function publish(suite: string, caseNames: string[], fresh: CaseResult[]): void {
  const file = source(`results/${suite}.json`);
  const known = [...fresh, ...loadResults(file)];
  const results = caseNames.flatMap((name) => known.find((result) => result.name === name) ?? []);
  saveResults(file, results);
  fs.mkdirSync(DOCS, { recursive: true });
  const charted = results.filter((result) => result.charted);
  const chart = `bench-${suite}.svg`;
  if (charted.length > 0) fs.writeFileSync(path.join(DOCS, chart), renderChart(charted));
  const image = charted.length > 0 ? `![Wall times from the tables below](${chart})\n\n` : '';
  fillDocs(suite, image + renderSuite(results));
}
