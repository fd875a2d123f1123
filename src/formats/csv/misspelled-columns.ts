// `row.amount` is undefined under the header `Amount`, and a job would go on to a wrong result. So rows get hidden
// properties that throw, under the other spellings which the job's code suggests. Most jobs suggest none but for the
// first row of a file, and pay nothing for the others.
import { describe } from '../../base/describe.ts';
import { MrError } from '../../base/errors.ts';
import type { Body, Params } from '../../operator/operators.ts';
import type { Records } from '../../operator/streams.ts';

const WORD = /[\p{L}\p{N}_$]+/gu;
/** `.name` that is no call, or `['name']`. */
const PROPERTY = /(?<!\.)\.([\p{L}\p{N}_$]+)(?![\p{L}\p{N}_$(])|\[(["'`])([^\n"'`]+)\2\]/gu;
/** What libraries ask of any object. */
const PROBED = new Set(['length', 'then', 'toJSON', ...Object.getOwnPropertyNames(Object.prototype)]);

interface Suspect {
  readonly spelling: string;
  readonly column: string;
  /** The code reads a property so spelled, perhaps only of a rare row. */
  readonly isLikely: boolean;
}

function essence(name: string): string {
  return name.toLowerCase().replaceAll(/[\s_-]/g, '');
}

export class SpellingGuard {
  private readonly words: ReadonlySet<string>;
  private readonly properties: ReadonlySet<string>;
  /** Kept, since a `catch` or the skipping of bad records must not hide it. */
  private failure: MrError | undefined;

  constructor(bodies: readonly Body<never>[], params: Params) {
    const code = bodies.flatMap((body) => Object.values(body.inner ?? body).map(String)).join();
    const named = Object.values(params).filter((param) => typeof param === 'string');
    this.properties = new Set([...Array.from(code.matchAll(PROPERTY), (match) => match[1] ?? match[3]!), ...named]);
    this.words = new Set([...(code.match(WORD) ?? []), ...this.properties]);
  }

  /** The records must be the rows of CSV files. */
  async *watch(input: AsyncIterable<Records>): AsyncGenerator<Records> {
    let file: string | undefined;
    let likely: PropertyDescriptorMap | undefined;
    for await (const records of input) {
      const rows = records.items as readonly object[];
      if (records.file !== file) {
        file = records.file;
        const suspects = this.suspectsAmong(Object.keys(rows[0]!));
        Object.defineProperties(rows[0]!, this.trapsFor(suspects, file!));
        const kept = suspects.filter(({ isLikely }) => isLikely);
        likely = kept.length > 0 ? this.trapsFor(kept, file!) : undefined;
      }
      if (likely) for (const row of rows) Object.defineProperties(row, likely);
      yield records;
      if (this.failure) throw this.failure;
    }
  }

  private suspectsAmong(columns: readonly string[]): Suspect[] {
    const { words, properties } = this;
    const isColumn = new Set(columns);
    // Code that also reads a column as it is spelled, as in `row.amount ?? row.Amount`, knows of it.
    const unread = new Map(columns.filter((name) => !properties.has(name)).map((name) => [essence(name), name]));
    // The code of functions that these call is not at hand, and most likely has lower case.
    const guesses = [...unread.values()].map((name) => name.toLowerCase());
    return [...words, ...guesses].flatMap((spelling) => {
      const column = unread.get(essence(spelling));
      if (column === undefined || isColumn.has(spelling) || PROBED.has(spelling)) return [];
      return { spelling, column, isLikely: properties.has(spelling) };
    });
  }

  private trapsFor(suspects: readonly Suspect[], file: string): PropertyDescriptorMap {
    const trap = ({ spelling, column }: Suspect): PropertyDescriptor => ({
      configurable: true,
      get: (): never => {
        throw (this.failure ??= new MrError(
          'MR_INPUT',
          `the job reads the column ${describe(spelling)}, but ${file} spells it ${describe(column)}. ` +
            'Spell it so in the job, or rename the columns with --skip-lines 1 --columns NAMES.',
        ));
      },
      set(this: object, value: unknown): void {
        Object.defineProperty(this, spelling, { value, writable: true, enumerable: true });
      },
    });
    return Object.fromEntries(suspects.map((suspect) => [suspect.spelling, trap(suspect)]));
  }
}
