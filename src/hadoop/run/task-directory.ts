import fs from 'node:fs';
import path from 'node:path';
import type { Program } from '../../streaming/process.ts';
import type { CommandStart } from '../../streaming/rerun.ts';
import { taskEnvironment, taskProperties } from '../../streaming/task-environment.ts';
import type { TaskIdentity } from '../../task/scope.ts';
import type { Surroundings } from './plan.ts';

/** Linux refuses to start a program with a longer variable. */
const MAX_VARIABLE_BYTES = 128_000;

/** The job's properties and the task's. */
export function propertiesOf({ properties }: Surroundings, task: TaskIdentity): Record<string, string> {
  const output = 'mapreduce.output.fileoutputformat.outputdir';
  return { ...properties, ...taskProperties(task), [output]: properties[output]! };
}

/** Makes the task's working directory within `dir`, unless its mapper has already. */
function makeDirectory({ links, staging }: Surroundings, dir: string, outlivesJob: boolean): string {
  const cwd = path.join(dir, 'work');
  if (fs.existsSync(cwd)) return cwd;
  fs.mkdirSync(cwd);
  for (const [name, target] of links) {
    const link = path.join(cwd, name);
    fs.mkdirSync(path.dirname(link), { recursive: true });
    if (!outlivesJob || !target.startsWith(staging)) fs.symlinkSync(target, link);
    else fs.cpSync(target, link, { recursive: true, verbatimSymlinks: true, mode: fs.constants.COPYFILE_FICLONE });
  }
  return cwd;
}

/** A program as a task starts it: in a directory with the shipped files, and with every property as a variable. */
export function programOf(argv: readonly string[], surroundings: Surroundings, start: CommandStart): Program {
  const { dir, task, isForRerun } = start;
  const exported = Object.entries(propertiesOf(surroundings, task))
    .map(([name, value]) => [name, value.slice(0, surroundings.maxValueLength)] as const)
    .filter(([name, value]) => Buffer.byteLength(name + value) < MAX_VARIABLE_BYTES);
  return {
    argv,
    cwd: makeDirectory(surroundings, dir, isForRerun),
    env: { ...task.env, ...taskEnvironment(Object.fromEntries(exported), dir), ...surroundings.variables[task.phase] },
  };
}
