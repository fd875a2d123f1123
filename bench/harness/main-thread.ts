import { pathToFileURL } from 'node:url';
import type { Bar } from './bars.ts';
import { program } from './places.ts';
import type { Command } from './suite.ts';

/** Makes every Node process of the command report what `mainThreadShare` needs. */
export function watchMainThread(command: Command): Command {
  const preload = pathToFileURL(program('harness/main-thread')).href;
  return { ...command, env: { ...command.env, NODE_OPTIONS: `${process.env.NODE_OPTIONS ?? ''} --import=${preload}` } };
}

export function mainThreadShare(subject: string): Bar {
  return {
    text: `${subject}: main thread's share of CPU`,
    of: [subject],
    figure: ({ metrics: { mainThreadTicks = NaN, allThreadsTicks = NaN } }) =>
      (100 * mainThreadTicks) / allThreadsTicks,
    unit: '%',
  };
}
