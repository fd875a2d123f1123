// Seeded random jobs, against naive models.
import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { soakCases } from '../support/soak.ts';
import { CAT, MAP_ONLY, define, partsIn, partsOf, randomIntegers, splitsOf, streaming } from './support.ts';

const compare = <T>(a: T, b: T) => (a < b ? -1 : a > b ? 1 : 0);

/** The bytes of `-kF.C,F.C`, or undefined if they start beyond the key. */
function select(key: string, [field, char, endField, endChar]: number[]) {
  const fields = key.split(':');
  const startOf = (number: number) => fields.slice(0, number - 1).reduce((sum, text) => sum + text.length + 1, 0);
  if (field > fields.length || startOf(field) + char > key.length) return undefined;
  const end =
    endField && endField <= fields.length ? startOf(endField) + (endChar || fields[endField - 1].length) : key.length;
  return { text: key.slice(startOf(field) + char - 1, end), first: key.charCodeAt(startOf(field) + char - 1) };
}

function numericRank({ text, first }: { text: string; first: number }): [bigint, number] {
  const [, sign, whole, fraction = ''] = /^[ \t]*(-?)(\d*)(?:\.(\d*))?/.exec(text)!;
  if (whole + fraction === '') return [0n, (first << 24) >> 24];
  return [BigInt(`${sign}0${whole}${fraction.padEnd(2000, '0')}`), 48];
}

test.each(soakCases([1, 2, 3, 4, 5, 6, 7, 8], 3))(
  'key specs order keys as a naive comparator does (seed %i)',
  async (seed) => {
    const random = randomIntegers(seed);
    const pieces = [':', ':', '0', '0', '1', '9', '42', '-', '.', ' ', 'a', '\0', '\x01', '\xff', '7'.repeat(260)];
    const keys = Array.from({ length: 3000 }, () =>
      Array.from({ length: random(8) }, () => pieces[random(pieces.length)]).join(''),
    );
    const specs = Array.from({ length: 1 + random(3) }, (_, index) => ({
      range: index === 0 && seed <= 4 ? [1, 1, 1, 0] : [1 + random(3), 1 + random(2), random(4), random(2) * random(5)],
      flags: ['', 'n', 'r', 'nr'][(seed + index) % 4],
    }));
    const options = specs.map(({ range: [a, b, c, d], flags }) => `-k${a}.${b},${c}.${d}${flags}`).join(' ');
    const order = (a: string, b: string) => {
      for (const { range, flags } of specs) {
        const [x, y] = [select(a, range), select(b, range)];
        const [p, q] = [x, y].map((field) => (field && flags.includes('n') ? numericRank(field) : [field?.text, 0]));
        const sign = x && y ? compare(p[0], q[0]) || compare(p[1], q[1]) : compare(Boolean(x), Boolean(y));
        if (sign !== 0) return flags.includes('r') ? -sign : sign;
      }
      return compare(a, b);
    };
    const properties = define({
      'mapreduce.partition.keycomparator.options': options,
      'map.output.key.field.separator': ':',
    });
    const { box } = await streaming(Buffer.from(`start\n${keys.join('\n')}\n`, 'latin1'), [...CAT, ...properties]);
    const expected = ['start', ...keys].sort(order).map((key) => `${key}\t\n`);
    expect(partsIn(box.at('out'), 'latin1')[0].split(/(?<=\n)/), options).toEqual(expected);
  },
);

/** The `offset TAB record` lines of all parts, in order of offset. */
const byOffset = (parts: string[]) =>
  parts
    .join('')
    .split('\n')
    .slice(0, -1)
    .sort((a, b) => parseInt(a) - parseInt(b));

test.each(soakCases(['##', 'aba', '<>', 'é'], 2))(
  'records that end in %s are read once, whatever the splits',
  async (delimiter) => {
    const random = randomIntegers(delimiter.length);
    const text = Array.from({ length: 150 }, () => [delimiter, delimiter[0], 'b', 'x'][random(4)]).join('');
    let offset = 0;
    const expected = text.split(delimiter).map((record) => {
      const line = `${offset}\t${record}`;
      offset += Buffer.byteLength(record + delimiter);
      return line;
    });
    if (expected.at(-1)!.endsWith('\t')) expected.pop();
    for (const size of [3, 7]) {
      const args = [...MAP_ONLY, ...splitsOf(size), '-D', `textinputformat.record.delimiter=${delimiter}`];
      expect(byOffset(await partsOf(text, args))).toEqual(expected);
    }
  },
);

test('the lines of a bzip2 file are read once, whatever the splits', async () => {
  const random = randomIntegers(1);
  const lines = Array.from({ length: 40_000 }, (_, index) => `${index} ${random(1e6)}`);
  const text = lines.map((line) => line + ['\n', '\r\n', '\r'][random(3)]).join('');
  const script =
    'import bz2, sys; d = sys.stdin.buffer.read(); sys.stdout.buffer.write(bz2.compress(d[:250000], 1) + bz2.compress(d[250000:], 1))';
  const packed = execFileSync('python3', ['-c', script], { input: text });
  for (const size of [20_000, 70_001]) {
    const parts = await partsOf({ 'in/a.bz2': packed }, [...MAP_ONLY, ...splitsOf(size), ...CAT]);
    expect(parts.filter(Boolean).length).toBeGreaterThan(2);
    expect(byOffset(parts)).toEqual(lines.map((line) => `${line}\t`));
  }
});
