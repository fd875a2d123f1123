// A spreadsheet runs a field that starts like a formula. A leading apostrophe keeps it text, and the reader takes that
// off again. Text that already has apostrophes before such a start gets one more, so that every text comes back.

const FORMULA = /^'*(?![+-](?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?$)(?:[\t\r]|\s*[=+\-@])/;

export function guardFormula(text: string): string {
  return FORMULA.test(text) ? `'${text}` : text;
}

export function unguardFormula(text: string): string {
  return text.startsWith("'") && FORMULA.test(text) ? text.slice(1) : text;
}
