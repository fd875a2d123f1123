// Reads what `tableLine` writes, and tables from elsewhere.
import { CR } from '../../bytes/lines.ts';
import { type Fault, NO_RECORD, type RecordParser } from '../lines/record-parser.ts';
import { FieldCutter, NULL_CELL, TEXT_AFTER_QUOTE } from './csv-fields.ts';
import type { CsvLayout } from './csv-header.ts';

/** Makes a list of cells of each record. Unquoted, nothing and `\N` are nulls. */
export class CsvCells implements RecordParser {
  fault: Fault | undefined;
  private readonly cutter: FieldCutter;
  private readonly quoted = new Set<number>();
  private readonly doublesCr: boolean;

  constructor(layout: CsvLayout) {
    this.cutter = new FieldCutter(layout);
    this.cutter.quoted = this.quoted;
    this.doublesCr = layout.doublesCr;
  }

  parse(text: string, start: number, end: number): unknown {
    const { cutter, quoted } = this;
    quoted.clear();
    const count = cutter.cut(text, start, this.doublesCr && text.charCodeAt(end - 1) === CR ? end - 1 : end);
    if (count < 0) this.fault = TEXT_AFTER_QUOTE;
    const fields = cutter.fields.slice(0, Math.max(0, count));
    // A line of nothing but delimiters is how a spreadsheet saves an empty row.
    if (count < 0 || (quoted.size === 0 && fields.every((field) => field === ''))) return NO_RECORD;
    return fields.map((field, index) => ((field === '' || field === NULL_CELL) && !quoted.has(index) ? null : field));
  }
}
