import { Console } from 'node:console';
import { runProgram } from '../job/run.ts';
import { interruptible } from './interrupt.ts';
import { programOf, runOptionsOf, withJobOptions } from './job-arguments.ts';
import { parser } from './parser.ts';
import { openProgress } from './progress.ts';

export async function run(words: string[]): Promise<number> {
  const args = withJobOptions(parser('run', words))
    .usage('Usage: $0 [JOB.ts] [options]\n\nRuns a job: commands, or a module whose default export is a job.')
    .example('$0 --mapper ./map.sh --reducer ./reduce.sh < in.txt > out.txt', '')
    .example("$0 --mapper ./map.sh --combiner ./reduce.sh --reducer ./reduce.sh --input 'logs/*.gz' --output out", '')
    .example('$0 wordcount.ts --input books --output out --param minLength=3', '')
    .parseSync();
  if (args.help) return 0;
  const program = programOf(args);
  const options = runOptionsOf(args);
  // A job module is loaded in this thread too, and the standard output is for the job's data.
  globalThis.console = new Console(process.stderr);
  const progress = await openProgress(args.quiet === true);
  return interruptible(async (signal) => {
    try {
      await runProgram(program, { ...options, signal, onEvent: (event) => progress.show(event) });
      return 0;
    } finally {
      progress.close();
    }
  });
}
