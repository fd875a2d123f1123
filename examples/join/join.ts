// Each order beside its customer's name. Neither table has to fit in memory.
import { csv, job } from 'mr-engine';

type Side = { name: string } | { product: string; sacks: number };

const customers = job
  .from(csv<{ id: string; name: string }>('customers.csv'))
  .map<number, Side>(({ id, name }, emit) => emit(Number(id), { name }));

const orders = job
  .from(csv<{ customer: string; product: string; sacks: string }>('orders.csv'))
  .map<number, Side>(({ customer, product, sacks }, emit) => emit(Number(customer), { product, sacks: Number(sacks) }));

// The values of the first job in a union come first, so the name is known by the time the orders arrive.
export default job.union(customers, orders).flatReduce<[string, string], number>((_id, sides, emit, context) => {
  let name: string | undefined;
  for (const side of sides) {
    if ('name' in side) name = side.name;
    else if (name === undefined) context.count('orders with no customer', 1);
    else emit([name, side.product], side.sacks);
  }
});
