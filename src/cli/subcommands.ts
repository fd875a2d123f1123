import { UsageError } from '../base/errors.ts';
import { table } from './table.ts';

/** Runs a command on the words after its name, and resolves to the exit status. */
export type CommandMain = (args: string[]) => Promise<number>;

export type Subcommands = Readonly<Record<string, { readonly summary: string; readonly main: CommandMain }>>;

/** The help of a command that has others under it. */
export function overview(
  usage: string,
  commands: Readonly<Record<string, { readonly summary: string }>>,
  examples: readonly string[],
  hint: string,
): string {
  const summaries = table(Object.entries(commands).map(([name, { summary }]) => [`  ${name}`, summary]));
  return [`Usage: ${usage}`, summaries, ['Examples:', ...examples].join('\n  '), hint].join('\n\n');
}

/** Runs `mr COMMAND SUBCOMMAND …`. */
export function dispatcher(command: string, subcommands: Subcommands, examples: readonly string[]): CommandMain {
  return async ([name, ...args]) => {
    if (name !== undefined && Object.hasOwn(subcommands, name)) return subcommands[name]!.main(args);
    if (name !== '--help' && name !== '-h') {
      const names = Object.keys(subcommands).join(', ');
      throw new UsageError(`\`mr ${command}\` is followed by one of ${names}. See \`mr ${command} --help\`.`);
    }
    const hint = `\`mr ${command} COMMAND --help\` lists the options.`;
    console.log(overview(`mr ${command} COMMAND [options]`, subcommands, examples, hint));
    return 0;
  };
}
