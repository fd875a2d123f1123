import { QUOTE, SPACE } from './csv-scanner.ts';
import { unguardFormula } from './formula-guard.ts';

const APOSTROPHE = 0x27;
const BAD_QUOTES = -1;

export interface Dialect {
  readonly delimiter: string;
  readonly quotes: boolean;
  /** Spaces around a field, outside its quotes, mean nothing. Never so if they are the delimiter. */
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

  /** Returns how many fields text[start, end) has, or a negative number if its quotes are wrong. */
  cut(text: string, start: number, end: number): number {
    const { fields, delimiter, quote, trim } = this;
    let count = 0;
    for (let at = start; at <= end; at++) {
      if (trim) while (at < end && text.charCodeAt(at) === SPACE) at++;
      const from = at;
      let first = at < end ? text.charCodeAt(at) : delimiter;
      let field: string;
      if (first === quote) {
        let hasQuotes = false;
        for (at++; ; at += 2, hasQuotes = true) {
          while (at < end && text.charCodeAt(at) !== QUOTE) at++;
          if (at >= end) return BAD_QUOTES;
          if (at + 1 === end || text.charCodeAt(at + 1) !== QUOTE) break;
        }
        field = hasQuotes ? text.slice(from + 1, at).replaceAll('""', '"') : text.slice(from + 1, at);
        first = text.charCodeAt(from + 1);
        for (at++; at < end && text.charCodeAt(at) !== delimiter; at++) {
          if (text.charCodeAt(at) !== SPACE) return BAD_QUOTES;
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
