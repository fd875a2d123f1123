import yargs, { type Argv } from 'yargs';
import { UsageError } from '../base/errors.ts';

/**
 * A yargs parser for `mr NAME` that leaves values as typed and throws a UsageError instead of exiting.
 * After `--help` it has printed the help, and the result has `help: true`.
 */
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
    .exitProcess(false)
    .wrap(Math.min(110, process.stdout.columns || 110))
    .fail((message: string | null, error: Error | undefined) => {
      if (message === null) throw error;
      throw new UsageError(`${message}\nSee \`mr ${name} --help\`.`);
    });
}
