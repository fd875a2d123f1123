// What the start of a CSV file says about the rest. Every split of the file works it out alike.
import { describe } from '../bytes/describe.ts';
import { CR, LF } from '../bytes/lines.ts';
import { MrError } from '../errors.ts';
import { chunksOf, openText } from './byte-source.ts';
import { type Dialect, FieldCutter } from './csv-fields.ts';
import { BOM, type Decoder, checkStart } from './encoding.ts';
import type { FileFormat } from './formats.ts';
import type { InputFile } from './input-file.ts';

const DELIMITERS = [',', '\t', ';', '|'];
const SAMPLE_ROWS = 20;
const SAMPLE_BYTES = 16 * 1024;
const MAX_HEADER_BYTES = 4 * 2 ** 20;
const EMPTY_LINE = /^[ \t\r,;|]*$/;

export interface CsvLayout extends Dialect {
  readonly ending: number;
  /** `undefined` for a column that the header leaves without a name. */
  readonly names: readonly (string | undefined)[];
  /** As it stands in the file; absent if the names were given. */
  readonly header: string | undefined;
  /** The offset of the line after the header. */
  readonly dataStart: number;
}

/** One character for each byte, so that places in the text are offsets. */
interface Head {
  readonly text: string;
  readonly isWholeFile: boolean;
}

interface Line {
  readonly text: string;
  readonly start: number;
  readonly next: number;
}

/** Exactly `length` bytes if there are so many, however the file is stored. */
async function readHead(file: InputFile, encoding: string | undefined, length: number): Promise<Head> {
  const source = openText(file, encoding, 0);
  const chunks: Buffer[] = [];
  let read = 0;
  try {
    for await (const chunk of chunksOf(source, length + 1)) {
      chunks.push(chunk);
      if ((read += chunk.length) > length) break;
    }
  } finally {
    await source.close();
  }
  const bytes = Buffer.concat(chunks, Math.min(read, length));
  checkStart(file.name, bytes, encoding);
  return { text: bytes.toString('latin1'), isWholeFile: read <= length };
}

/** The whole lines of a head, for any of `delimiters`. */
class Lines {
  readonly ending: '\n' | '\r';
  position: number;
  private readonly head: Head;

  constructor(head: Head) {
    this.head = head;
    this.position = head.text.startsWith(BOM.toString('latin1')) ? BOM.length : 0;
    // Only the first ending tells: a file whose lines end in CR may still have LF between quotes.
    const unquoted = head.text.replace(/(?<![^,;|\t\r\n\xbf])(?:"[^"]*(?:"|$))+/g, '""');
    this.ending = /^[^\r\n]*\r+[^\r\n]/.test(head.isWholeFile ? `${unquoted} ` : unquoted) ? '\r' : '\n';
  }

  /** A quote at the start of a field, by any of `delimiters`, carries the line on to its closing quote. */
  next(delimiters: readonly string[] = []): Line | undefined {
    const { text, isWholeFile } = this.head;
    const start = this.position;
    let [at, isInside, afterClosing] = [start, false, -1];
    for (; at < text.length && (isInside || text[at] !== this.ending); at++) {
      if (text[at] !== '"' || delimiters.length === 0) continue;
      if (isInside) afterClosing = at + 1;
      isInside = !isInside && (at === start || at === afterClosing || delimiters.includes(text[at - 1]!));
    }
    if (start >= text.length || (at === text.length && !isWholeFile)) return undefined;
    this.position = Math.min(at + 1, text.length);
    return { text: text.slice(start, at).replace(/\r$/, ''), start, next: this.position };
  }

  nextFilled(delimiters: readonly string[]): Line | undefined {
    for (;;) {
      const line = this.next(delimiters);
      if (!line || !EMPTY_LINE.test(line.text)) return line;
    }
  }

  numberOf({ start }: Line): number {
    return this.head.text.slice(0, start).split(this.ending).length;
  }
}

function fieldsOf(text: string, delimiter: string, quotes: boolean): string[] {
  const cutter = new FieldCutter({ delimiter, quotes, trim: true });
  return cutter.fields.slice(0, Math.max(0, cutter.cut(text, 0, text.length)));
}

function refuse(place: string, fault: string): never {
  throw new MrError('MR_INPUT', `${place} ${fault}.`);
}

/** The delimiter that cuts the first line into several fields, and the most lines below it into as many. */
function chooseDelimiter(name: string, [first, ...rows]: readonly Line[], quotes: boolean, width?: number): string {
  const scores = DELIMITERS.map((delimiter) => {
    const widthOf = ({ text }: Line): number => fieldsOf(text, delimiter, quotes).length;
    const own = widthOf(first!);
    return own < 2 || own !== (width ?? own) ? 0 : 1 + rows.filter((row) => widthOf(row) === own).length;
  });
  const best = DELIMITERS.filter((_, index) => scores[index]! > 0 && scores[index] === Math.max(...scores));
  if (/\.(tsv|tab)(\.\w+)?$/i.test(name) && (best.length === 0 || best.includes('\t'))) return '\t';
  if (best.length < 2) return best[0] ?? ',';
  const choices = best.map((delimiter) => JSON.stringify(delimiter)).join(' or by ');
  return refuse(name, `could be separated by ${choices}. Say which with --delimiter`);
}

/** Under a line with a single name, the first line from which on all have the same, larger number of fields. */
function headerUnderTitle(rows: readonly Line[], delimiters: readonly string[], quotes: boolean): Line | undefined {
  for (const delimiter of delimiters) {
    const table = rows.map(({ text }) => fieldsOf(text, delimiter, quotes));
    const first = table.findIndex((fields) => fields.filter(Boolean).length > 1);
    const fitting = table.filter(({ length }, index) => index >= first && length === table[first]?.length);
    if (fitting.length > Math.max(1, (rows.length - first) * 0.75)) return rows[first];
  }
  return undefined;
}

/** Spaces around a name mean nothing, unless they are between quotes. */
function namesOf(place: string, header: string, { delimiter, quotes }: Dialect): (string | undefined)[] {
  const fields = fieldsOf(header, delimiter, quotes);
  if (fields.length === 0) refuse(place, 'has a quote that is not closed, or text after one. See --no-quotes');
  const hasQuotedEmpty =
    quotes && header.split(delimiter).includes('""') && fields.indexOf('') === fields.lastIndexOf('');
  // A first column without a name is the index that pandas and R write.
  const names = fields.map((name, index) => (name === '' && index > 0 && !hasQuotedEmpty ? undefined : name));
  const seen = new Set<string>();
  for (const name of names.filter((name) => name !== undefined)) {
    if (seen.has(name))
      refuse(place, `names two columns ${describe(name)}. Name them with --skip-lines 1 --columns NAMES`);
    seen.add(name);
  }
  return names;
}

/** `undefined` if the head ends before the header does. */
function layoutOf(name: string, head: Head, format: FileFormat, decode: Decoder): CsvLayout | undefined {
  const { columns, skipLines = 0, quotes = true, trim = false } = format;
  const lines = new Lines(head);
  for (let left = skipLines; left > 0 && lines.next(); left--);
  // Excel's way of naming the delimiter.
  const declared = /^"?sep=([\t -~])"?(?:[\r\n]|$)/i.exec(head.text.slice(lines.position, lines.position + 8))?.[1];
  if (declared) lines.next();
  const stated = format.delimiter ?? declared;
  const delimiters = stated === undefined ? DELIMITERS : [stated];
  const sample: Line[] = [];
  for (let line; sample.length <= SAMPLE_ROWS && (line = lines.nextFilled(quotes ? delimiters : []));)
    sample.push(line);
  const [first, ...rows] = sample;
  const ending = lines.ending === '\n' ? LF : CR;
  if (!first && !head.isWholeFile) return undefined;
  const delimiter = stated ?? (first ? chooseDelimiter(name, sample, quotes, columns?.length) : ',');
  const dialect = { delimiter, quotes, trim, ending };
  if (!first || columns) {
    return { ...dialect, names: columns ?? [], header: undefined, dataStart: first?.start ?? head.text.length };
  }

  const place = `${name}, line ${lines.numberOf(first)}`;
  const isSingle = fieldsOf(first.text, delimiter, quotes).filter(Boolean).length === 1;
  const under =
    isSingle && !fieldsOf(first.text, delimiter, quotes).at(1) && headerUnderTitle(rows, delimiters, quotes);
  if (under) {
    refuse(
      place,
      `looks like a title above the header. Pass over it with --skip-lines ${lines.numberOf(under) - 1}, ` +
        'or name the separator with --delimiter',
    );
  }
  const header = decode(Buffer.from(first.text, 'latin1'));
  if (header === undefined)
    refuse(place, `is not valid ${format.encoding ?? 'UTF-8'}. Name its encoding with --encoding`);
  return { ...dialect, names: namesOf(place, header, dialect), header, dataStart: first.next };
}

export async function readLayout(file: InputFile, format: FileFormat, decode: Decoder): Promise<CsvLayout> {
  for (let length = SAMPLE_BYTES; length <= MAX_HEADER_BYTES; length *= 4) {
    const layout = layoutOf(file.name, await readHead(file, format.encoding, length), format, decode);
    if (layout) return layout;
  }
  return refuse(
    file.name,
    'has no header that ends in its first 4 MB. If a quote in it means nothing, use --no-quotes',
  );
}
