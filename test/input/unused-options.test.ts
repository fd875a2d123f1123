import { csv, job, text } from 'mr-engine';
import { expect, test } from 'vitest';
import { workbench } from '../workflow/support.ts';

const copying = (source) =>
  job.from(source(workbench({ 'a.csv': 'id\n1\n' }).at('a.csv'))).map((record, emit) => emit(1, record));

test('an option for a format that the job does not read is refused', async () => {
  await expect(copying(text).collect({ delimiter: ';', workers: 0 })).rejects.toThrow(
    'delimiter (--delimiter) is for CSV, and the job reads none. Add --format csv.',
  );
});

test('the options of text, the default format, suit a job that reads none', async () => {
  expect(await copying(csv).collect({ linesPerTask: 2, workers: 0 })).toEqual([[1, { id: '1' }]]);
});
