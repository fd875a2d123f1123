import type { TextOptions } from '../encoding.ts';
import type { Format, PartWriter } from '../format.ts';
import type { InputFile } from '../input-file.ts';

export interface CsvOptions extends TextOptions {
  /** One character. By default whichever of `,`, tab, `;` and `|` the file's first lines show. */
  readonly delimiter?: string;
  /** How many lines to pass over at the top of each file, such as a title. */
  readonly skipLines?: number;
  /** The names of the columns, for files that have no header. */
  readonly columns?: readonly string[];
  /** `false` if `"` is a character like any other. */
  readonly quotes?: boolean;
  /** Whether spaces around fields are dropped. By default they are if one follows each delimiter. */
  readonly trim?: boolean;
}

export interface CsvSettings extends CsvOptions {
  /** Of several files, the one whose header the others' are compared with. */
  readonly firstFile?: InputFile;
}

export const csv = {
  optionNames: ['encoding', 'delimiter', 'skipLines', 'columns', 'quotes', 'trim'],
  prepare: (files) => ({ firstFile: files.find(({ size }) => size > 0) }),
  read: async (...args) => (await import('./csv-input.ts')).readCsv(...args),
  async guard(records, { bodies, params }) {
    const { SpellingGuard } = await import('./misspelled-columns.ts');
    return new SpellingGuard(bodies, params).watch(records);
  },
  surveysFirst: true,
  writer: async (): Promise<PartWriter> => (await import('./csv-output.ts')).csvWriter,
} satisfies Format<CsvSettings>;
