import { withStore } from '../../workflow/store/store.ts';
import { shortUri } from '../../workflow/targets/target.ts';
import { type Trace, type TracedTarget, trace } from '../../workflow/trace.ts';
import { localTime, positionals, printJson, storeParser, wholeNumber } from './store-output.ts';

/** Deeper levels stay at this indentation, so that the output of a long chain is not quadratic. */
const MAX_INDENT = 20;
/** Of several targets that one kind of task wrote side by side, only so many are followed unless asked. */
const MAX_ALIKE = 2;

function details({ description, columns, writer, doubt }: TracedTarget): string[] {
  const about = writer?.description ? `: ${writer.description}` : '';
  return [
    ...(description ? [description] : []),
    writer ? `written by ${writer.key}${about}` : 'no task is known to have written it',
    ...(writer ? [`in run ${writer.runId}, at ${localTime(writer.at)}`] : []),
    ...(doubt?.kind === 'stale' ? [`out of date since run ${doubt.runId}`] : []),
    ...(doubt?.kind === 'unfinished' ? [`run ${doubt.runId} began to write it and has not succeeded`] : []),
    ...Object.entries(columns ?? {}).map(([name, text]) => `column ${name}: ${text}`),
  ];
}

/** The uris to show, and a note for each kind of which some are left out. */
function abridge(uris: readonly string[], { lineage }: Trace): [shown: string[], notes: string[]] {
  const counts = new Map<string, number>();
  const shown = uris.filter((uri) => {
    const name = lineage[uri]!.writer?.name;
    return name === undefined || counts.set(name, (counts.get(name) ?? 0) + 1).get(name)! <= MAX_ALIKE;
  });
  const crowded = [...counts].filter(([, count]) => count > MAX_ALIKE);
  return [
    shown,
    crowded.map(([name, count]) => `… and ${count - MAX_ALIKE} more written by ${name}; --all lists them`),
  ];
}

function tree(traced: Trace, follow: 'inputs' | 'usedFor', all: boolean): string {
  const lines: string[] = [];
  const seen = new Set<string>();
  const stack: { depth: number; uri?: string; note?: string }[] = [];
  const push = (uris: readonly string[], depth: number): void => {
    const known = uris.filter((uri) => Object.hasOwn(traced.lineage, uri));
    const [shown, notes] = all ? [known, []] : abridge(known, traced);
    for (const note of notes.toReversed()) stack.push({ depth, note });
    for (const uri of shown.toReversed()) stack.push({ depth, uri });
  };
  push(traced.targets, 0);
  for (let item = stack.pop(); item !== undefined; item = stack.pop()) {
    const { depth, uri, note } = item;
    const indent = '    '.repeat(Math.min(depth, MAX_INDENT));
    const arrow = depth === 0 ? '' : follow === 'inputs' ? '← ' : '→ ';
    if (uri === undefined) lines.push(indent + note);
    else if (seen.has(uri)) lines.push(`${indent}${arrow}${shortUri(uri)} (see above)`);
    else {
      seen.add(uri);
      const target = traced.lineage[uri]!;
      lines.push(indent + arrow + shortUri(uri), ...details(target).map((line) => `${indent}  ${line}`));
      push(target[follow], depth + 1);
    }
  }
  return lines.join('\n');
}

export async function lineage(args: string[]): Promise<number> {
  const usage = '$0 PATH\n\nShows which task wrote a file, directory or table, and from what.';
  const argv = storeParser('lineage', args, usage)
    .option('downstream', { type: 'boolean', describe: 'Show what was made from it instead' })
    .option('depth', { type: 'string', describe: 'How many steps to follow' })
    .option('all', { type: 'boolean', describe: 'Do not abridge targets that are alike' })
    .example('$0 counts.tsv', 'Where a file came from')
    .example('$0 daily_summary', 'Where the loads of a table came from')
    .example('$0 in.txt --downstream', 'What depends on a file')
    .parseSync();
  const [reference] = positionals('lineage', argv._, 1, 1, "a path or a table's name");
  const follow = argv.downstream ? 'usedFor' : 'inputs';
  const depth = wholeNumber('depth', argv.depth) ?? Infinity;

  const traced = await withStore((store) => trace(store.lineage, reference!, follow, depth));
  if (argv.json) printJson(traced);
  else console.log(tree(traced, follow, argv.all ?? false));
  return 0;
}
