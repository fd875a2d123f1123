import { MrError } from '../base/errors.ts';

export interface Counter {
  readonly group: string;
  readonly name: string;
  /** Decimal text, since a command may count past 2^53. */
  readonly value: string;
}

/** The group of the engine's own counters. Those of `context.count` have the empty group. */
export const ENGINE = 'Map-Reduce Framework';

export type EngineCounter =
  | 'Map input records'
  | 'Map output records'
  | 'Reduce input groups'
  | 'Reduce input records'
  | 'Reduce output records'
  | 'Skipped records';

/** One name for a counter and its group. */
export function counterName({ group, name }: Counter): string {
  return group === ENGINE || group === '' ? name : `${group}.${name}`;
}

const MAX_COUNTERS = 10_000;

type Amount = number | bigint;

function plus(a: Amount, b: Amount): Amount {
  if (typeof a === 'number' && typeof b === 'number' && Math.abs(a + b) <= Number.MAX_SAFE_INTEGER) return a + b;
  const isWhole = (amount: Amount): boolean => typeof amount === 'bigint' || Number.isInteger(amount);
  return isWhole(a) && isWhole(b) ? BigInt(a) + BigInt(b) : Number(a) + Number(b);
}

export class Counters {
  private readonly groups = new Map<string, Map<string, Amount>>();
  private size = 0;

  add(group: string, name: string, amount: Amount): void {
    let names = this.groups.get(group);
    if (!names) this.groups.set(group, (names = new Map()));
    const total = names.get(name);
    if (total === undefined && ++this.size > MAX_COUNTERS) {
      throw new MrError(
        'MR_LIMIT',
        `"${name}" is one more than the limit of ${MAX_COUNTERS} counters. To count by data, emit it as a key.`,
      );
    }
    names.set(name, plus(total ?? 0, amount));
  }

  count(name: EngineCounter, amount: number): void {
    this.add(ENGINE, name, amount);
  }

  addAll(counters: readonly Counter[]): void {
    for (const { group, name, value } of counters) {
      this.add(group, name, /^-?\d{16,}$/.test(value) ? BigInt(value) : Number(value));
    }
  }

  list(): Counter[] {
    return [...this.groups].flatMap(([group, names]) =>
      [...names].map(([name, value]) => ({ group, name, value: String(value) })),
    );
  }
}
