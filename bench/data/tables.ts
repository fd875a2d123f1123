// A web server's log, and a shop's customers and orders.
import fs from 'node:fs';
import path from 'node:path';
import { appendLines, dataSet, randomIntegers } from './generate.ts';

const SECTIONS = ['articles', 'images', 'products', 'search', 'users'];
const STATUSES = [200, 200, 200, 200, 200, 200, 200, 304, 404, 500];
const PAGES = 50_000;
const ORDERS_PER_CUSTOMER = 10;

/** The Common Log Format with the response time in milliseconds added. A few pages get most requests. */
export function webLog(requests: number): string {
  const count = Math.ceil(requests);
  return dataSet(`access-${count}.log`, (file) => {
    const below = randomIntegers('web log');
    appendLines(file, count, (index) => {
      const clock = new Date((index / count) * 86_400_000).toISOString().slice(11, 19);
      const client = `10.${below(256)}.${below(256)}.${below(256)}`;
      const page = below(below(below(PAGES) + 1) + 1);
      const request = `GET /${SECTIONS[page % SECTIONS.length]}/page-${page}.html HTTP/1.1`;
      const response = `${STATUSES[below(STATUSES.length)]} ${below(20_000)} ${below(2000)}`;
      return `${client} - - [01/Mar/2026:${clock} +0000] "${request}" ${response}`;
    });
  });
}

/** A directory with `customers.csv` and `orders.csv`. One order in eleven has no customer. */
export function shop(orders: number): string {
  const count = Math.ceil(orders);
  return dataSet(`shop-${count}`, (dir) => {
    const below = randomIntegers('shop');
    const customers = Math.ceil(count / ORDERS_PER_CUSTOMER);
    const table = (name: string, header: string, rows: number, row: (id: number) => string): void => {
      fs.writeFileSync(path.join(dir, name), `${header}\n`);
      appendLines(path.join(dir, name), rows, row);
    };
    fs.mkdirSync(dir);
    table('customers.csv', 'id,name,region', customers, (id) => `${id},shop-${below(1e9).toString(36)},r${below(50)}`);
    table('orders.csv', 'id,customer,product,cents', count, (id) =>
      [id, below(Math.ceil(customers * 1.1)), `sku-${below(1e5)}`, below(1e5)].join(','),
    );
  });
}
