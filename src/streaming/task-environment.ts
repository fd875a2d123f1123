import fs from 'node:fs';
import path from 'node:path';
import type { TaskIdentity } from '../task/scope.ts';

/** The variables that Hadoop sets for each task, under their new and old names. Makes the directories they name. */
export function taskEnvironment(task: TaskIdentity, scratchDir: string): Record<string, string> {
  const job = `local${task.jobId}_${String(task.step + 1).padStart(4, '0')}`;
  const id = `${job}_${task.phase[0]}_${String(task.index).padStart(6, '0')}`;
  const tmp = path.join(scratchDir, 'tmp');
  for (const dir of [tmp, task.sideFilesDir]) fs.mkdirSync(dir, { recursive: true });
  const variables: [value: string | number | boolean | undefined, ...names: string[]][] = [
    [task.input && `file:${task.input.path}`, 'mapreduce_map_input_file', 'map_input_file'],
    [task.input?.start, 'mapreduce_map_input_start', 'map_input_start'],
    [task.input?.length, 'mapreduce_map_input_length', 'map_input_length'],
    [task.index, 'mapreduce_task_partition', 'mapred_task_partition'],
    [task.phase === 'map', 'mapreduce_task_ismap', 'mapred_task_is_map'],
    [`job_${job}`, 'mapreduce_job_id', 'mapred_job_id'],
    [`task_${id}`, 'mapreduce_task_id', 'mapred_tip_id'],
    [`attempt_${id}_${task.attempt}`, 'mapreduce_task_attempt_id', 'mapred_task_id'],
    [`file:${task.sideFilesDir}`, 'mapreduce_task_output_dir', 'mapred_work_output_dir'],
    [task.maps, 'mapreduce_job_maps'],
    [task.reducers, 'mapreduce_job_reduces'],
    [task.outputDir && `file:${task.outputDir}`, 'mapreduce_output_fileoutputformat_outputdir'],
    [tmp, 'TMPDIR'],
  ];
  return Object.fromEntries(
    variables.flatMap(([value, ...names]) => (value === undefined ? [] : names.map((name) => [name, String(value)]))),
  );
}
