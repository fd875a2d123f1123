import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { BASIC_FUNCTIONS, CONSTANTS } from '../../src/oozie/el/basic.ts';
import { formatDate } from '../../src/oozie/el/date-format.ts';
import { findProblems, render } from '../../src/oozie/el/evaluate.ts';
import { ElError } from '../../src/oozie/el/values.ts';

const variables = new Map<string, unknown>([
  ['ten', '10'],
  ['half', '0.5'],
  ['yes', 'TRUE'],
  ['code', '${1 + 1}'],
  ['map', new Map([['a b', 'x=<é>']])],
]);
const scope = { functions: BASIC_FUNCTIONS, constants: CONSTANTS, variables, context: undefined } as never;
const el = (text: string) => render(text, scope);
const SEEDED = { seed: 20210304, numRuns: 2000 };

test.each([
  [
    '${6 / 2} ${10000000 / 1} ${1 / 10000} ${1 / 0} ${0 / 0} ${1e3} ${-0.0}',
    '3.0 1.0E7 1.0E-4 Infinity NaN 1000.0 -0.0',
  ],
  ['${9223372036854775807 + 1} ${-7 % 4} ${7.5 mod 2}', '-9223372036854775808 -3 1.5'],
  ["${null + 1} ${'' + 1} ${half + 1} ${'1e1' + 1} ${-ten} ${null + null}", '1 1 1.5 11.0 -10 0'],
  [
    "${'10' gt '9'} ${ten gt 9} ${half lt 1.0} ${null lt 1} ${null eq null} ${null le null}",
    'false true true false true true',
  ],
  ["${yes and true} ${'yes' or false} ${!null} ${yes eq true}", 'true false true true'],
  ['${false and missing} ${true or missing} ${true ? 1 : missing}', 'false true 1'],
  ["${false ? ten:concat('a', 'b')} ${false ? 1 : true ? 2 : 3}", 'ab 2'],
  ["${empty ''} ${empty null} ${empty map} ${not empty ten} [${map.nothing}${null.a.b}]", 'true true false true []'],
  ["\\${a} ${'$'}{b} ${'}'} ${'it\\'s'} ${\"\\\\\"} $5 {c}", "${a} ${b} } it's \\ $5 {c}"],
  ['${code}', '${1 + 1}'],
  ["${map['constructor']}${map.__proto__}", ''],
  ["[${firstNotNull('', 'b')}] ${firstNotNull(null, 2) + 1}", '[] 3'],
  ['${toJsonStr(map)}', '{"a b":"x=<é>"}'],
  ['${toPropertiesStr(map)}', 'a\\ b=x\\=<\\u00E9>\n'],
  [
    '${toConfigurationStr(map)}',
    '<configuration><property><name>a b</name><value>x=&lt;é&gt;</value></property></configuration>',
  ],
  ["${replaceAll('a-b', '\\\\-', '\\\\$')} ${replaceAll('ab', '(a)', '[$0$10]')}", 'a$b [aa0]b'],
  ["${replaceAll('A1.b', '(?i)a\\\\p{Digit}\\\\Q.\\\\E', '$0$0')} ${replaceAll('a]}', '[]a]|}', '_')}", 'A1.A1.b ___'],
  ["${replaceAll('ab', '(?<x>a)', '${x}${x}')} ${replaceAll('a b', '\\\\A\\\\S\\\\s', '')}", 'aab b'],
])('%s', (text, expected) => expect(el(text)).toBe(expected));

test.each([
  ['${empty missing}', 'variable "missing" is not defined'],
  ['${constructor}', 'variable "constructor" is not defined'],
  ['${toString()}', 'there is no function toString'],
  ["${'1.5' gt 1}", "'1.5' is not an integer"],
  ["${'a' + 1}", "'a' is not an integer"],
  ['${1 % 0}', 'division by zero'],
  ['${1 and true}', 'not true or false'],
  ["${concat('a', 'b', 'c')}", 'concat takes 2 arguments, not 3'],
  ['${ten.length}', 'is not a map'],
  ["${'\\n'}", 'is not an escape'],
  ['${1 +}', 'expected a value'],
  ['${}', 'expected a value'],
  ['${1', 'is not closed'],
  ["${replaceAll('a', 'a*+', '')}", 'cannot use the pattern'],
  ["${replaceAll('a', 'a', '$1')}", 'names no group'],
])('%s fails', (text, message) => expect(() => el(text)).toThrow(message));

test('nesting and length have limits, and work up to them', () => {
  expect(el(`\${${'('.repeat(100)}1${')'.repeat(100)}}`)).toBe('1');
  expect(el(`\${1${'+1'.repeat(1999)}}`)).toBe('2000');
  for (const opening of ['(', '-', '!', 'trim(', 'map[', 'true ? 1 : ']) {
    expect(() => el(`\${${opening.repeat(500)}1}`)).toThrow('nested more than 100 deep');
  }
  expect(() => el(`\${1${'+1'.repeat(1e6)}}`)).toThrow('more than 4000 parts');
});

test('dates are formatted as by SimpleDateFormat', () => {
  const time = Date.UTC(2020, 11, 28, 0, 5);
  expect(formatDate(time, "yyyy-MM-dd'T'HH:mm:ss.SSSZ ''yy")).toBe("2020-12-28T00:05:00.000+0000 '20");
  expect(formatDate(time, 'EEE EEEE MMM MMMM M/d h k K a D u z X')).toBe(
    'Mon Monday Dec December 12/28 12 24 0 AM 363 1 UTC Z',
  );
  expect(formatDate(time, 'YYYY-ww W F')).toBe('2021-01 5 4');
  expect(() => formatDate(time, 'yyyyTHH')).toThrow('stray T');
});

describe('properties', () => {
  const pieces =
    '${ } ( ) [ ] \' " \\ . , ? : + - * / % < <= == ! && empty div null true 1 1.5 e ten map half trim( concat( wf:id( “ \n'.split(
      ' ',
    );
  const soup = fc.array(
    fc.oneof({ weight: 9, arbitrary: fc.constantFrom(...pieces, ' ') }, fc.string({ unit: 'binary', maxLength: 2 })),
  );

  test('any text gives a value or an ElError, and the check never throws', () => {
    fc.assert(
      fc.property(soup, (parts) => {
        const text = `\${${parts.join('')}}`;
        findProblems(text, scope);
        try {
          expect(el(text)).toBeTypeOf('string');
        } catch (error) {
          expect(error).toBeInstanceOf(ElError);
        }
      }),
      { ...SEEDED, numRuns: 20_000 },
    );
  });

  test('a quoted string comes back as it was', () => {
    const text = fc
      .array(fc.oneof(fc.constantFrom(...pieces), fc.string({ unit: 'binary' })))
      .map((parts) => parts.join(''));
    fc.assert(
      fc.property(text, (value) => el(`\${'${value.replaceAll(/['\\]/g, '\\$&')}'}`) === value),
      SEEDED,
    );
  });

  test('a tree printed with the fewest parentheses has the value of the tree', () => {
    type Printed = { text: string; level: number; value: bigint | boolean };
    const wrap = (part: Printed, level: number) => (part.level < level ? `(${part.text})` : part.text);
    const binary = (operand: fc.Arbitrary<Printed>, table: [string, number, (a, b) => bigint | boolean][]) =>
      fc.tuple(operand, fc.constantFrom(...table), operand).map(([a, [symbol, level, apply], b]) => {
        const value = apply(a.value, b.value);
        const text = `${wrap(a, level)} ${symbol} ${wrap(b, level + 1)}`;
        return { text, level, value: typeof value === 'bigint' ? BigInt.asIntN(64, value) : value };
      });
    const { integer, truth } = fc.letrec<{ integer: Printed; truth: Printed }>((tie) => ({
      integer: fc.oneof(
        { maxDepth: 5 },
        fc.bigInt(0n, 2n ** 62n).map((value) => ({ text: String(value), level: 9, value })),
        tie('integer').map((a) => ({
          text: `-${wrap(a, 7)}`,
          level: 7,
          value: BigInt.asIntN(64, -(a.value as bigint)),
        })),
        binary(tie('integer'), [
          ['+', 5, (a, b) => a + b],
          ['-', 5, (a: bigint, b: bigint) => a - b],
          ['*', 6, (a: bigint, b: bigint) => a * b],
        ]),
        fc.tuple(tie('truth'), tie('integer'), tie('integer')).map(([test, a, b]) => ({
          text: `${wrap(test, 1)} ? ${a.text} : ${b.text}`,
          level: 0,
          value: test.value ? a.value : b.value,
        })),
      ),
      truth: fc.oneof(
        { maxDepth: 4 },
        fc.boolean().map((value) => ({ text: String(value), level: 9, value })),
        tie('truth').map((a) => ({ text: `not ${wrap(a, 7)}`, level: 7, value: !a.value })),
        binary(tie('integer'), [
          ['lt', 4, (a, b) => a < b],
          ['>=', 4, (a, b) => a >= b],
        ]),
        binary(tie('truth'), [
          ['or', 1, (a, b) => a || b],
          ['&&', 2, (a, b) => a && b],
          ['ne', 3, (a, b) => a !== b],
        ]),
      ),
    }));
    fc.assert(
      fc.property(fc.oneof(integer, truth), ({ text, value }) => el(`\${${text}}`) === String(value)),
      SEEDED,
    );
  });
});
