// Compiled, not run. The compiler refuses a `@ts-expect-error` above a line that has no error.
import {
  type Aggregator,
  type Job,
  command,
  count,
  csv,
  distinct,
  job,
  jsonl,
  max,
  mean,
  sum,
  text,
  topK,
} from 'mr-engine';
import { expectTypeOf } from 'vitest';

interface Order {
  user: string;
  cents: string;
}
const words = job.map<string, number>((line, emit) => emit(line.toLowerCase(), 1));
const orders = job.from(csv<Order>('orders')).map<string, Order>((order, emit) => emit(order.user, order));
declare function pairOf<R>(job: Job<R, object>): R;

// Types flow from the source to map to reduce to the next map.
expectTypeOf(await words.reduce(sum).collect()).toEqualTypeOf<[string, number][]>();
expectTypeOf(words.stream()).toExtend<AsyncIterable<[string, number]>>();
expectTypeOf(pairOf(job.from([[1, 2n] as const]).reduce(sum))).toEqualTypeOf<[1, bigint]>();
expectTypeOf(pairOf(words.reduce(mean))).toEqualTypeOf<[string, number]>();
expectTypeOf(pairOf(words.reduce(max))).toEqualTypeOf<[string, number]>();
expectTypeOf(pairOf(orders.reduce(count))).toEqualTypeOf<[string, number]>();
expectTypeOf(pairOf(orders.reduce(distinct))).toEqualTypeOf<[string, Order[]]>();
expectTypeOf(pairOf(words.reduce(topK(3)))).toEqualTypeOf<[string, number[]]>();
expectTypeOf(pairOf(orders.reduce(topK(3, (order) => Number(order.cents))))).toEqualTypeOf<[string, Order[]]>();
expectTypeOf(pairOf(words.reduce(async (word) => (word ? true : undefined)))).toEqualTypeOf<[string, true]>();
expectTypeOf(pairOf(words.combine((a, b) => a + b).reduce((_, ones) => [...ones]))).toEqualTypeOf<[string, number[]]>();
expectTypeOf(pairOf(words.reduce(command('uniq')))).toEqualTypeOf<[string, string]>();
expectTypeOf(pairOf(job.from(text()).sortKeys())).toEqualTypeOf<[string, string]>();
expectTypeOf(pairOf(job.from(jsonl<{ key: Date; value: number }>()).reduce(sum))).toEqualTypeOf<[Date, number]>();
words.reduce(sum).map(([word, total], emit) => emit(total.toFixed(), word.length));
orders.sortValuesBy((order, user) => [user.length, order.cents], 'desc').partitionBy((user) => user.slice(0, 1));
words.flatReduce<number, string>((word, ones, emit) => emit([...ones].length, word));
job.map<string, undefined>((line, emit) => emit(line));
job.union(words, orders).reduce((key, values) => {
  expectTypeOf(key).toEqualTypeOf<string>();
  expectTypeOf(values).toEqualTypeOf<Iterable<number | Order>>();
});
job.side({ orders: csv<Order>('orders') }).map({
  setup: ({ side }) => new Map(side.orders.map((order) => [order.user, order])),
  each(_line, _emit, { state }) {
    expectTypeOf(state).toEqualTypeOf<Map<string, Order>>();
  },
});
const longest: Aggregator<string, number, string> = {
  start: () => 0,
  add: (most, word) => Math.max(most, word.length),
  merge: Math.max,
  finish: String,
};
expectTypeOf(pairOf(job.reduce(longest))).toEqualTypeOf<[string, string]>();
expectTypeOf(pairOf(job.map((line, emit) => emit(line, 1)).reduce(sum))[1]).toEqualTypeOf<number>();

// @ts-expect-error the value is not a number
job.map<string, number>((line, emit) => emit(line, line));
// @ts-expect-error the value is missing
job.map<string, number>((line, emit) => emit(line));
// @ts-expect-error an object is not a key
job.map<Order, number>(() => {});
// @ts-expect-error a line has no fields
job.map((line) => line.user);
// @ts-expect-error an order has no such field
job.from(csv<Order>()).map((order) => order.total);
// @ts-expect-error a path is not a source
job.from('books');
// @ts-expect-error orders cannot be summed
orders.reduce(sum);
// @ts-expect-error nor averaged
orders.reduce(mean);
// @ts-expect-error and have no order
orders.reduce(max);
// @ts-expect-error this aggregator takes strings
words.reduce(longest);
// @ts-expect-error a combiner keeps the type of the values
words.combine((a, b) => `${a}${b}`);
// @ts-expect-error the values are not strings
words.reduce((_word: string, values: Iterable<string>) => [...values]);
// @ts-expect-error values are not an array
words.reduce((_word, values) => values.length);
// @ts-expect-error after a reduce, records are pairs
words.reduce(sum).map((line: string) => line);
// @ts-expect-error there is no such side data
job.side({ users: ['ann'] }).map((_line, _emit, { side }) => side.orders);
// @ts-expect-error not a direction
words.sortKeys('down');
// @ts-expect-error a union starts a job
words.union(orders);
// @ts-expect-error collect writes no files
await words.collect({ output: 'out' });
