import { readLayout } from './csv-header.ts';
import { CsvReader } from './csv-reader.ts';
import { CsvRows } from './csv-rows.ts';
import type { FormatReader } from './file-input.ts';
import type { FileFormat } from './formats.ts';
import type { ReaderScope } from './line-reader.ts';

export function csvFormat(format: FileFormat, scope: ReaderScope): FormatReader {
  const reader = new CsvReader(scope, format.encoding);
  let last: { readonly key: string; readonly rows: CsvRows } | undefined;
  return {
    reader,
    async parserFor({ file }, decode) {
      reader.layout = await readLayout(file, format, decode);
      // Many small files with one header share a parser, and with it the compiled code that makes their rows.
      const key = JSON.stringify(reader.layout);
      if (last?.key !== key) last = { key, rows: new CsvRows(reader.layout) };
      return last.rows;
    },
  };
}
