// Reads what `tableLine` writes, and tables from elsewhere.
import { type Fault, NO_RECORD, type RecordParser } from '../lines/record-parser.ts';
import { type Dialect, FieldCutter, NULL_CELL, TEXT_AFTER_QUOTE } from './csv-fields.ts';
import { quotedFields } from './csv-head.ts';

/**
 * Makes rows of cells of each record: several if the file mixes line endings, each of which ends a row outside quotes.
 * Unquoted, nothing and `\N` are nulls.
 */
export class CsvCells implements RecordParser {
  fault: Fault | undefined;
  private readonly cutter: FieldCutter;
  private readonly quoted = new Set<number>();
  private readonly quotedFields: RegExp;

  constructor(dialect: Dialect) {
    this.cutter = new FieldCutter({ ...dialect, keepsEnds: true });
    this.cutter.quoted = this.quoted;
    this.quotedFields = quotedFields([dialect.delimiter]);
  }

  parse(text: string, start: number, end: number): unknown {
    const { cutter, quoted } = this;
    const rows: (string | null)[][] = [];
    for (const { length } of this.linesOf(text.slice(start, end))) {
      quoted.clear();
      const count = cutter.cut(text, start, start + length);
      start += length + 1;
      if (count < 0) {
        this.fault = TEXT_AFTER_QUOTE;
        return NO_RECORD;
      }
      const fields = cutter.fields.slice(0, count);
      // A line of nothing but delimiters is how a spreadsheet saves an empty row.
      if (quoted.size === 0 && fields.every((field) => field === '')) continue;
      rows.push(
        fields.map((field, index) => ((field === '' || field === NULL_CELL) && !quoted.has(index) ? null : field)),
      );
    }
    return rows;
  }

  /** Only their lengths are true. */
  private linesOf(record: string): string[] {
    if (!/[\r\n]/.test(record)) return [record];
    return record.replace(this.quotedFields, ({ length }) => '"'.repeat(length)).split(/[\r\n]/);
  }
}
