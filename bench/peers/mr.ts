import { mr } from '../harness/commands.ts';
import { source } from '../harness/places.ts';
import type { Command } from '../harness/suite.ts';

/** `mr run` on two workers, as every peer has two threads, unless `args` say otherwise. */
export function run(...args: string[]): Command {
  return mr('run', ...args, ...(args.includes('--workers') ? [] : ['--workers', '2']), '--output', 'out');
}

/** Runs `bench/jobs/NAME.ts`. */
export function runModule(name: string, ...args: string[]): Command {
  return run(source(`jobs/${name}.ts`), ...args);
}
