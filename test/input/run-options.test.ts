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

test.each(['signal', 'onEvent'])('%s: false is refused by name, and null is as none', async (name) => {
  await expect(copying(text).collect({ [name]: false, workers: 0 })).rejects.toThrow(`${name} must be a`);
  expect(await copying(text).collect({ [name]: null, workers: 0 })).toHaveLength(2);
});
