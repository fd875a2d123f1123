// The daily MapReduce job: clean requests and orders in, totals by country out.
import { job } from 'mr-engine';
import type { Order, Request } from './clean.ts';

interface Totals {
  requests: number;
  errors: number;
  bytes: number;
  orders: number;
  revenueCents: number;
}

const NOTHING: Totals = { requests: 0, errors: 0, bytes: 0, orders: 0, revenueCents: 0 };

function add(a: Totals, b: Totals): Totals {
  return {
    requests: a.requests + b.requests,
    errors: a.errors + b.errors,
    bytes: a.bytes + b.bytes,
    orders: a.orders + b.orders,
    revenueCents: a.revenueCents + b.revenueCents,
  };
}

export default job
  .map<string, Totals>((line, emit) => {
    const record = JSON.parse(line) as Request | Order;
    if ('cents' in record) emit(record.country, { ...NOTHING, orders: 1, revenueCents: record.cents });
    else emit(record.country, { ...NOTHING, requests: 1, errors: Number(record.status >= 500), bytes: record.bytes });
  })
  .combine(add)
  .reduce((_country, parts) => {
    let totals = NOTHING;
    for (const part of parts) totals = add(totals, part);
    return totals;
  });
