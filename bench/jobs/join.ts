import { csv, job } from 'mr-engine';

type Side = { name: string } | { order: number; cents: number };

const customers = job
  .from(csv<{ id: string; name: string }>('shop/customers.csv'))
  .map<number, Side>((row, emit) => emit(Number(row.id), { name: row.name }));

const orders = job
  .from(csv<{ id: string; customer: string; cents: string }>('shop/orders.csv'))
  .map<number, Side>((row, emit) => emit(Number(row.customer), { order: Number(row.id), cents: Number(row.cents) }));

export default job.union(customers, orders).flatReduce<[number, number, string], number>((customer, sides, emit) => {
  let name: string | undefined;
  for (const side of sides) {
    if ('name' in side) name = side.name;
    else if (name !== undefined) emit([customer, side.order, name], side.cents);
  }
});
