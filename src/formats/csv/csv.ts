import { TEXT_OPTIONS } from '../encoding.ts';
import type { Format, PartWriter } from '../format.ts';
import { CSV_OPTIONS, type CsvSettings } from './csv-options.ts';

export const csv = {
  title: 'CSV',
  options: { ...TEXT_OPTIONS, ...CSV_OPTIONS },
  prepare: (files) => ({ firstFile: files.find(({ size }) => size > 0) }),
  read: async (...args) => (await import('./csv-input.ts')).readCsv(...args),
  async guard(records, { bodies, params }) {
    const { SpellingGuard } = await import('./misspelled-columns.ts');
    return new SpellingGuard(bodies, params).watch(records);
  },
  surveysFirst: true,
  writer: async (): Promise<PartWriter> => (await import('./csv-output.ts')).csvWriter,
} satisfies Format<CsvSettings>;
