import yargs, { type Argv, type Options } from 'yargs';
import { UsageError } from '../base/errors.ts';
import type { Flag, FlagValues } from '../base/options.ts';

/** A yargs parser for `mr NAME` that leaves values as typed. A fault is a UsageError, and `--help` ends the process. */
export function parser(name: string, args: string[]): Argv {
  return yargs(args)
    .scriptName(`mr ${name}`)
    .parserConfiguration({
      'parse-numbers': false,
      'parse-positional-numbers': false,
      'dot-notation': false,
      'greedy-arrays': false,
    })
    .locale('en')
    .version(false)
    .alias('help', 'h')
    .strictOptions()
    .wrap(Math.min(110, process.stdout.columns || 110))
    .fail((message: string | null, error: Error | undefined) => {
      if (message === null) throw error;
      throw new UsageError(`${message}\nSee \`mr ${name} --help\`.`);
    });
}

/** The part of an option that makes it take a value, as text. */
export const VALUE = { type: 'string', requiresArg: true } as const;

/** The flags as yargs takes them, under a heading of the help. */
export function flagGroup(group: string, flags: Readonly<Record<string, Flag>>): Record<string, Options> {
  const option = ({ takes, help: describe }: Flag): Options =>
    takes === undefined ? { type: 'boolean', describe, group } : { ...VALUE, describe, group };
  return Object.fromEntries(Object.entries(flags).map(([name, flag]) => [name, option(flag)]));
}

export function flagValues(args: Readonly<Record<string, unknown>>): FlagValues {
  const all = (flag: string): string[] => [args[flag] ?? []].flat().map(String);
  const one = (flag: string): string | undefined => {
    const values = all(flag);
    if (values.length > 1) throw new UsageError(`--${flag} was given ${values.length} times.`);
    return values[0];
  };
  return { all, one };
}
