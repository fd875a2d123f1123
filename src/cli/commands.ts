/** Runs a command on the words after its name, and resolves to the exit status. */
export type CommandMain = (args: string[]) => Promise<number>;

export interface Command {
  readonly summary: string;
  /** Commands load on demand, so that each pays only for its own dependencies. */
  readonly load: () => Promise<CommandMain>;
}

export const commands: Readonly<Record<string, Command>> = {
  // Jobs

  // Hadoop

  // Workflows

  // Oozie

  // The web page
};
