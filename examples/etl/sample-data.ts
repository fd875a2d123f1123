// Made-up logs and orders, the same every time, with the kinds of dirt that real ones have.
import { hoursBetween } from 'mr-engine/workflow';

/** Two whole days, and the start of a third. */
export const SAMPLE_HOURS = hoursBetween('2018-08-27T00', '2018-08-29T03');

export const COUNTRIES = [
  { code: 'BR', name: 'Brazil' },
  { code: 'CI', name: "Côte d'Ivoire" },
  { code: 'DE', name: 'Germany' },
  { code: 'JP', name: 'Japan' },
];

const CODES = ['BR', 'CI', 'DE', 'JP', 'DE', 'jp', '-'];

export function sampleLog(hour: string): string[] {
  const [day, clock] = [hour.slice(8, 10), hour.slice(11)];
  const line = (status: string | number, size: string | number, code: string): string =>
    `192.0.2.7 - - [${day}/Aug/2018:${clock}:15:00 +0000] "GET /shop HTTP/1.1" ${status} ${size} ${code}`;
  const seed = Number(day) * 24 + Number(clock);
  const good = Array.from({ length: 40 + (seed % 23) }, (_, index) => {
    const n = seed * 31 + index;
    return n % 11 === 0
      ? line(304, '-', CODES[n % 7]!)
      : line(n % 29 === 0 ? 503 : 200, 200 + ((n * 37) % 5000), CODES[n % 7]!);
  });
  const bad = [line(200, '12x4', 'DE'), line('OK', 512, 'BR'), line(200, 512, 'XX'), line(200, 512, 'JP').slice(0, 40)];
  return [...good, ...(seed % 3 === 0 ? [bad[seed % 4]!] : [])];
}

export function sampleOrders(): object[] {
  const good = Array.from({ length: 120 }, (_, n) => {
    const day = 27 + (n % 2);
    const dates = [
      `2018-08-${day}`,
      `${day}/08/2018`,
      `8/${day}/2018`,
      `Aug ${day}, 2018`,
      `${day}.8.2018`,
      `201808${day}`,
      `${day}-AUG-2018`,
    ];
    const amounts = [`${10 + n}.99`, ` ${5 + n} `, `$${n + 1}.5`, `1,${100 + n}.00`, `${n}.25`];
    return [dates[n % 7], ['BR', 'de ', 'JP', 'CI', 'DE', null, 'br', 'JP', 'N/A'][n % 9], amounts[n % 5]];
  });
  const bad = [
    ['2018-08-27', 'DE', null],
    ['2018-08-27', 'DE', 'twelve'],
    ['2018-08-27', 'JP', '12,50'],
    ['2018-08-28', 'BR', '-3.00'],
    ['2018-08-28', 'XX', '8.00'],
    ['2018-02-30', 'DE', '8.00'],
    ['08/09/2018', 'DE', '8.00'],
    [null, 'DE', '8.00'],
  ];
  return [...good, ...bad].map(([orderedOn, country, amount], index) => ({
    id: index + 1,
    orderedOn,
    country,
    amount,
  }));
}
