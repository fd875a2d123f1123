// The work that no engine can save: the user's own code on both cores, with no shuffle.
import path from 'node:path';
import { dataSet } from '../data/generate.ts';
import { pieces } from '../data/text.ts';
import { node, runNow } from '../harness/commands.ts';
import { program } from '../harness/places.ts';
import type { Command } from '../harness/suite.ts';
import { MAPPER, REDUCER, SORT, withMawk } from './unix.ts';

function onBothHalves(command: string, dir: string): string {
  return `${command} < "${dir}/00000" > /dev/null & ${command} < "${dir}/00001" > /dev/null; wait $!`;
}

export function splitLoop(file: string): Command {
  const halves = pieces(file, 2);
  return node(program('peers/split-loop'), `${halves}/00000`, `${halves}/00001`);
}

export function bothScripts(file: string): Command {
  const shuffled = dataSet(`shuffled-${path.basename(file)}`, (target) =>
    runNow(withMawk(`${MAPPER} "$1" | ${SORT} > "$2"`, file, target)),
  );
  const script = `${onBothHalves(MAPPER, '$1')}; ${onBothHalves(REDUCER, '$2')}`;
  return withMawk(script, pieces(file, 2), pieces(shuffled, 2));
}
