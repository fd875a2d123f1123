// Runs one job for a task. Threads cannot contain running out of memory, but a process can.
import fs from 'node:fs';
import v8 from 'node:v8';
import { MrError, errorCode } from '../../errors.ts';
import { loadDescription } from '../../job/code/program.ts';
import type { JobEvent, TaskEvent } from '../../job/events.ts';
import { runProgram } from '../../job/run.ts';
import type { JobReply, JobRequest } from './job-protocol.ts';

function logText(event: JobEvent): string | undefined {
  if (event.type === 'phase')
    return `step ${event.step + 1} ${event.phase}: ${event.tasks} tasks, ${event.bytes} bytes`;
  if (event.type === 'log') return event.text.trimEnd();
  if (event.type === 'warning') return `warning: ${event.text}`;
  if (event.type !== 'task' || event.outcome !== 'retrying') return undefined;
  return `${event.task}: attempt ${event.attempt} failed: ${event.error}`;
}

async function serve({ program, options }: JobRequest): Promise<JobReply> {
  const controller = new AbortController();
  process.once('SIGTERM', () => controller.abort());
  const tasks: TaskEvent[] = [];
  const onEvent = (event: JobEvent): void => {
    if (event.type === 'task') tasks.push(event);
    const text = logText(event);
    if (text !== undefined) console.error(text);
  };
  try {
    const runnable = 'module' in program ? program : { ...program, description: await loadDescription(program.code) };
    return {
      report: { result: await runProgram(runnable, { ...options, signal: controller.signal, onEvent }), tasks },
    };
  } catch (error) {
    const message = error instanceof MrError ? error.message : String((error as Error).stack ?? error);
    return { error: { code: errorCode(error) ?? 'MR_JOB', message } };
  }
}

const file = process.argv[2]!;
const request = v8.deserialize(fs.readFileSync(file)) as JobRequest;
fs.rmSync(file);
fs.writeFileSync(file, v8.serialize(await serve(request)));
// The job module may have left timers running.
process.stdout.write('', () => process.stderr.write('', () => process.exit(0)));
