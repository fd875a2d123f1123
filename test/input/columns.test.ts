import { csv, job } from 'mr-engine';
import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';

const SALES = 'City,Amount,Order ID\nOslo,80,1\nRome,20,2\n';
const HERE = { workers: 0, maxAttempts: 1 };
const sales = (content = SALES) => csv(sandbox({ 'sales.csv': content }).at('sales.csv'));
const amountOf = (row) => row.amount;

test.each([
  ['as a property', (row, emit) => emit(row.City, row.amount), "'amount'.*sales.csv spells it 'Amount'"],
  ['by destructuring', ({ City, orderId }, emit) => emit(City, orderId), "'orderId'.*'Order ID'"],
  ['in brackets', (row, emit) => emit(row.City, row['Order Id']), "'Order Id'.*'Order ID'"],
  ['only in a later row', (row, emit) => emit(1, row.City === 'Rome' ? row.AMOUNT : 0), "line 3:\n.*'AMOUNT'"],
  ['by a param', (row, emit, { params }) => emit(1, row[params.column]), "'order_id'"],
  ['in another function', (row, emit) => emit(row.City, amountOf(row)), "'amount'"],
])('a column that is read in another spelling %s is an error', async (_, mapper, message) => {
  const result = job
    .from(sales())
    .map(mapper)
    .collect({ ...HERE, params: { column: 'order_id' } });
  await expect(result).rejects.toThrow(new RegExp(message));
});

test('skipping bad records does not hide a misspelled column', async () => {
  const result = job
    .from(sales())
    .map((row, emit) => emit(row.City, amountOf(row)))
    .collect({ ...HERE, skipBadRecords: 10, rejects: sandbox().at('rejects') });
  await expect(result).rejects.toThrow("spells it 'Amount'");
});

test('a misspelled column of side data is an error', async () => {
  const result = job
    .from(['Oslo'])
    .side({ sales: sales() })
    .map((name, emit, { side }) => emit(name, side.sales.filter((sale) => sale.city === name).length))
    .collect({ workers: 1 });
  await expect(result).rejects.toThrow("spells it 'City'");
});

test('rows stay plain, may be given new fields, and lack what no column is like', async () => {
  const pairs = await job
    .from(sales())
    .map((row, emit) => {
      const copy = structuredClone(row);
      row.city = 'here';
      emit(row.note ?? 'no note', [copy, row]);
    })
    .collect(HERE);
  const rome = { City: 'Rome', Amount: '20', 'Order ID': '2' };
  expect(pairs.map(([key, rows]) => [key, ...rows.map((row) => Object.keys(row).join())])).toEqual(
    Array.from({ length: 2 }, () => ['no note', 'City,Amount,Order ID', 'City,Amount,Order ID,city']),
  );
  expect(pairs[1][1]).toStrictEqual([rome, { ...rome, city: 'here' }]);
});

test('a job may read both spellings, also under mr check', async () => {
  const box = sandbox({
    'sales.csv': SALES,
    'total.ts': `import { job, sum } from 'mr-engine';
      export default job.map((row, emit) => emit('all', Number(row.amount ?? row.Amount))).reduce(sum);`,
  });
  const args = ['total.ts', '--format', 'csv', '--input', 'sales.csv', '--workers', '1'];
  expect(await box.mr(['run', ...args])).toMatchObject({ status: 0, stdout: 'all\t100\n' });
  expect(await box.mr(['check', ...args])).toMatchObject({ status: 0 });
});

test('rows without a mapper are refused with a way out that works', async () => {
  const box = sandbox();
  const run = (...args) => box.mr(['run', '--format', 'csv', ...args], { input: SALES });
  expect(await run()).toMatchObject({ status: 1, stderr: expect.stringContaining('--mapper cat') });
  expect((await run('--mapper', 'cat')).stdout).toBe('Oslo,80,1\nRome,20,2\n');
});
