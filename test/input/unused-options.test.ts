import { csv, job, text } from 'mr-engine';
import { expect, test } from 'vitest';

test.each([
  [text, { delimiter: ';' }, 'delimiter (--delimiter) is for CSV, and the job reads none. Add --format csv.'],
  [csv, { linesPerTask: 2 }, 'linesPerTask (--lines-per-task) is for text, and the job reads none.'],
])('an option for a format that the job does not read is refused (%#)', async (source, options, message) => {
  const copying = job.from(source(import.meta.filename)).map((record, emit) => emit(1, record));
  await expect(copying.collect({ ...options, workers: 0 })).rejects.toThrow(message);
});
