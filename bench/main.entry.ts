import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs } from 'node:util';
import { errorCode, errorMessage, UsageError } from '../src/base/errors.ts';
import { against } from './harness/against.ts';
import { need } from './harness/commands.ts';
import { renderCase, renderSummary } from './harness/markdown.ts';
import { GNU_TIME, removeScratch } from './harness/measure.ts';
import { BUILD, CLI, ROOT, source } from './harness/places.ts';
import { publish, publishTables, saveResults } from './harness/publish.ts';
import { type CaseResult, runCase } from './harness/run-case.ts';
import type { Case, Options, Suite } from './harness/suite.ts';

const HELP = `Usage: npm run bench -- [SUITE…|all] [options]      (default: jobs and kernels)

  --only a,b    run only these cases, from any suite if none is named
  --peers a,b   run only these peers beside mr; or cheap, none, all (the default)
  --runs N      rounds of each case (default 3)
  --scale X     multiply the size of the data, e.g. 0.05
  --publish     update bench/results/ and docs/performance.md
  --against DIR also run the build of another checkout, and compare
  --list        list suites, cases and contenders

Examples:
  npm run bench -- --only wordcount --peers duckdb
  npm run bench -- cliffs --peers none --runs 1
  npm run bench -- all --publish`;

const DEFAULT_SUITES = ['jobs', 'kernels'];

async function loadSuites(requested: string[], searchAll: boolean): Promise<Map<string, Suite>> {
  const known = fs.readdirSync(source('suites')).flatMap((file) => (file.endsWith('.ts') ? file.slice(0, -3) : []));
  rejectUnknown('suite', requested, [...known, 'all']);
  let names = requested.length > 0 ? requested : DEFAULT_SUITES.filter((name) => known.includes(name));
  if (requested.includes('all') || (requested.length === 0 && searchAll)) names = known;
  const suites = new Map<string, Suite>();
  for (const name of names) {
    const module = (await import(pathToFileURL(path.join(BUILD, `suites/${name}.js`)).href)) as { default: Suite };
    suites.set(name, module.default);
  }
  return suites;
}

function casesOf(suite: Suite): Case[] {
  return 'cases' in suite ? suite.cases : [];
}

function rejectUnknown(kind: string, given: string[], known: string[]): void {
  const unknown = given.find((name) => !known.includes(name));
  if (unknown) throw new UsageError(`No ${kind} is called ${unknown}. Choose from: ${[...new Set(known)].join(', ')}.`);
}

function list(suites: Map<string, Suite>): void {
  for (const [name, suite] of suites) {
    console.log(`${name}: ${suite.description}`);
    for (const c of casesOf(suite)) console.log(`  ${c.name.padEnd(20)} ${c.contenders.map((x) => x.name).join(', ')}`);
  }
}

function buildIfStale(): void {
  const builtMs = fs.statSync(CLI, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  const sources = fs.readdirSync(path.join(ROOT, 'src'), { recursive: true, encoding: 'utf8' });
  if (sources.some((file) => fs.statSync(path.join(ROOT, 'src', file)).mtimeMs > builtMs)) {
    execFileSync('npm', ['run', '--silent', 'build'], { stdio: ['ignore', 2, 2] });
  }
}

function hasFailure(results: CaseResult[]): boolean {
  return results.some(({ contenders }) => contenders.some(({ problem }) => problem?.kind === 'failed'));
}

async function runSuite(name: string, cases: Case[], options: Options, publishing: boolean): Promise<CaseResult[]> {
  const results: CaseResult[] = [];
  for (const benchCase of cases.filter((c) => options.only.length === 0 || options.only.includes(c.name))) {
    const result = await runCase(benchCase, options);
    console.log(`\n${renderCase(result)}\n`);
    results.push(result);
    saveResults(path.join(ROOT, `build/bench-results/${name}.json`), results);
    const names = cases.map((c) => c.name);
    if (publishing && !hasFailure([result])) publish(name, names, [result]);
  }
  return results;
}

function toOptions(values: { only?: string; peers?: string; runs?: string; scale?: string }): Options {
  const runs = values.runs === undefined ? undefined : Number(values.runs);
  const scale = Number(values.scale ?? 1);
  if (runs !== undefined && !(Number.isInteger(runs) && runs > 0)) throw new UsageError('--runs takes 1 or more.');
  if (!(scale > 0 && scale < Infinity)) throw new UsageError('--scale takes a number above 0.');
  return { only: values.only?.split(',') ?? [], peers: (values.peers ?? 'all').split(','), runs, scale };
}

async function main(): Promise<number> {
  const [text, flag] = [{ type: 'string' }, { type: 'boolean' }] as const;
  const { values, positionals } = parseArgs({
    allowPositionals: true,
    options: { only: text, peers: text, runs: text, scale: text, against: text, publish: flag, list: flag, help: flag },
  });
  if (values.help) {
    console.log(HELP);
    return 0;
  }
  const options = toOptions(values);
  if (values.publish && options.scale !== 1) throw new UsageError('Only results at full size can be published.');
  if (values.publish && values.against) throw new UsageError('A comparison of two checkouts is not published.');
  const compared = values.against ? against(path.resolve(values.against)) : (benchCase: Case): Case => benchCase;
  const suites = await loadSuites(positionals, values.list === true || options.only.length > 0);
  if (values.list) {
    list(suites);
    return 0;
  }

  // A custom suite knows its own cases, so `--only` reaches it only when it is named.
  const custom = [...suites].flatMap(([name, suite]) =>
    'run' in suite && (options.only.length === 0 || positionals.includes(name)) ? { name, suite } : [],
  );
  const cases = [...suites.values()].flatMap(casesOf);
  const caseNames = cases.map((c) => c.name);
  const peerNames = cases.flatMap((c) => c.contenders.map((contender) => contender.name));
  if (custom.length === 0) rejectUnknown('case', options.only, caseNames);
  rejectUnknown('peer', options.peers, ['all', 'cheap', 'none', ...peerNames]);
  if (cases.length > 0) need(GNU_TIME, 'time');
  buildIfStale();

  const results: CaseResult[] = [];
  for (const [name, suite] of suites) {
    results.push(...(await runSuite(name, casesOf(suite).map(compared), options, values.publish === true)));
  }
  for (const { name, suite } of custom) {
    const tables = await suite.run(options);
    console.log(`\n${tables}\n`);
    if (values.publish && options.only.length === 0) publishTables(name, tables);
  }
  if (results.length > 0) console.log(renderSummary(results));
  return hasFailure(results) ? 1 : 0;
}

process.on('exit', removeScratch).on('SIGINT', () => process.exit(130));
try {
  process.exitCode = await main();
} catch (error) {
  console.error(errorMessage(error));
  process.exitCode = error instanceof UsageError || errorCode(error)?.startsWith('ERR_PARSE_ARGS') ? 2 : 1;
}
