import { UsageError } from '../base/errors.ts';

/** Runs a command on the words after its name, and resolves to the exit status. */
export type CommandMain = (args: string[]) => Promise<number>;

export type Subcommands = Readonly<Record<string, readonly [summary: string, main: CommandMain]>>;

/** Runs `mr COMMAND SUBCOMMAND …`. */
export async function dispatch(
  command: string,
  table: Subcommands,
  examples: string[],
  [name, ...args]: string[],
): Promise<number> {
  if (name !== undefined && Object.hasOwn(table, name)) return table[name]![1](args);
  const names = Object.keys(table);
  if (name !== '--help' && name !== '-h') {
    throw new UsageError(`\`mr ${command}\` is followed by one of ${names.join(', ')}. See \`mr ${command} --help\`.`);
  }
  const width = Math.max(...names.map(({ length }) => length));
  const summaries = Object.entries(table).map(([word, [summary]]) => `  ${word.padEnd(width)}  ${summary}`);
  const lines = [
    `Usage: mr ${command} COMMAND [options]`,
    '',
    ...summaries,
    '',
    'Examples:',
    ...examples.map((line) => `  ${line}`),
  ];
  console.log([...lines, '', `\`mr ${command} COMMAND --help\` lists the options.`].join('\n'));
  return 0;
}
