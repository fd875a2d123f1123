// mr task run demo.ts
import { file, task } from 'mr-engine/workflow';
import { Etl } from './pipeline.ts';
import { db, logPath } from './places.ts';
import { COUNTRIES, SAMPLE_HOURS, sampleLog, sampleOrders } from './sample-data.ts';

const SampleLogs = task({
  name: 'SampleLogs',
  description: 'Stands in for the web server',
  output: () => SAMPLE_HOURS.map((hour) => file(logPath('logs', hour))),
  async run({ output }) {
    for (const [index, hour] of SAMPLE_HOURS.entries()) await output[index]!.writeLines(sampleLog(hour));
  },
});

const SampleTables = task({
  name: 'SampleTables',
  description: 'Stands in for the shop',
  output: () => ({
    countries: db.table('countries', { create: 'code CHAR(2) PRIMARY KEY, name VARCHAR(60) NOT NULL' }),
    orders: db.table('orders', {
      create: 'id INTEGER PRIMARY KEY, ordered_on VARCHAR(30), country VARCHAR(10), amount VARCHAR(20)',
    }),
  }),
  async run({ output }) {
    // The database may be a real one, whose tables of these names must not gain made-up rows.
    for (const table of Object.values(output)) {
      if (!(await table.exists()) && (await db.source(table.name).exists())) {
        throw new Error(`${db.uri} already has a table ${table.name}. The demo needs an empty database.`);
      }
    }
    await output.countries.load(COUNTRIES);
    await output.orders.load(sampleOrders());
  },
});

export default task({
  name: 'Demo',
  description: 'Makes sample logs and tables, runs Etl and prints the result',
  requires: () => [SampleLogs(), SampleTables()],
  async run({ need }) {
    // Etl looks at which logs there are, so it is asked for only now.
    await need(Etl());
    console.table(await db.query('SELECT * FROM daily_summary ORDER BY day, country'));
  },
});
