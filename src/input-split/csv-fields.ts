import { QUOTE } from './csv-scanner.ts';
import { unguardFormula } from './formula-guard.ts';

const APOSTROPHE = 0x27;

/** What `FieldCutter.cut` gives in place of a count. */
export const OPEN_QUOTE = -1;
export const TEXT_AFTER_QUOTE = -2;

export interface Dialect {
  readonly delimiter: string;
  readonly quotes: boolean;
  /** Unquoted fields lose the spaces around them. */
  readonly trim: boolean;
}

/** Cuts one record's text into fields. It agrees with src/kernels/csv.ts on which quotes open a field. */
export class FieldCutter {
  /** The first of these are the last record's. */
  readonly fields: string[] = [''];
  private readonly delimiter: number;
  private readonly quote: number;
  private readonly trim: boolean;

  constructor({ delimiter, quotes, trim }: Dialect) {
    this.delimiter = delimiter.charCodeAt(0);
    this.quote = quotes ? QUOTE : -1;
    this.trim = trim;
  }

  /** Returns how many fields text[start, end) has, or a fault. */
  cut(text: string, start: number, end: number): number {
    const { fields, delimiter, quote, trim } = this;
    let count = 0;
    for (let at = start; at <= end; at++) {
      const from = at;
      let first = at < end ? text.charCodeAt(at) : delimiter;
      let field: string;
      if (first === quote) {
        let hasQuotes = false;
        for (at++; ; at += 2, hasQuotes = true) {
          while (at < end && text.charCodeAt(at) !== QUOTE) at++;
          if (at >= end) return OPEN_QUOTE;
          if (at + 1 === end || text.charCodeAt(at + 1) !== QUOTE) break;
        }
        field = hasQuotes ? text.slice(from + 1, at).replaceAll('""', '"') : text.slice(from + 1, at);
        first = text.charCodeAt(from + 1);
        for (at++; at < end && text.charCodeAt(at) !== delimiter; at++) {
          if (text.charCodeAt(at) !== 0x20) return TEXT_AFTER_QUOTE;
        }
      } else {
        while (at < end && text.charCodeAt(at) !== delimiter) at++;
        field = trim ? text.slice(from, at).trim() : text.slice(from, at);
      }
      fields[count++] = first === APOSTROPHE ? unguardFormula(field) : field;
    }
    return count;
  }
}
