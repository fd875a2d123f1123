// The ways in which Hadoop gives a wrong result and exits with 0. mr gets each right or refuses it, but for the few on
// which scripts depend.
import zlib from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { CAT, LIB, MAP_ONLY, ONE_MAP, define, partsOf, refusal, streaming } from './support.ts';

const sortedBy = (options: string, fields = 1) =>
  define({
    'mapreduce.job.output.key.comparator.class': `${LIB}KeyFieldBasedComparator`,
    'mapreduce.partition.keycomparator.options': options,
    'stream.num.map.output.key.fields': fields,
  });

describe('kept, because scripts depend on it', () => {
  test('what a reducer prints for an empty partition is dropped', async () => {
    expect(await partsOf('', [...CAT, '-reducer', 'wc -l'])).toEqual(['']);
  });

  test('a lone CR ends a line', async () => {
    expect(await partsOf('a\rb\n', [...MAP_ONLY, ...CAT])).toEqual(['a\t\nb\t\n']);
  });

  test("only the command's own status counts", async () => {
    expect(await partsOf('a\n', ['-mapper', 'sh -c "false | cat"'])).toEqual(['']);
    expect(await refusal('a\n', ['-mapper', 'grep b'])).toContain('status 1');
  });

  test('hidden names are skipped, and cannot be named', async () => {
    const files = { 'in/_a': 'a\n', 'in/.b': 'b\n', 'in/c': 'c\n' };
    expect(await partsOf(files, CAT)).toEqual(['c\t\n']);
    expect(await refusal(files, [...CAT, '-input', 'in/_a'], 5)).toContain('start with _');
  });

  test('\\t in a property is a backslash and a t, and a real control character works', async () => {
    const separator = (text: string) => define({ 'mapreduce.output.textoutputformat.separator': text });
    expect(await partsOf('a\tb\n', [...CAT, ...separator('\\t')])).toEqual(['a\\tb\n']);
    expect(await partsOf('a\tb\n', [...CAT, ...separator('\x01')])).toEqual(['a\x01b\n']);
  });
});

describe('order', () => {
  test('keys that tie under the comparator still arrive in one run each', async () => {
    const run = await streaming('a\tx\na\ty\na\tx\na\ty\n', [...CAT, ...sortedBy('-k1,1', 2), '-reducer', 'uniq -c']);
    expect(run.parts[0]!.replaceAll(' ', '')).toBe('2a\tx\t\n2a\ty\t\n');
    expect(run.stderr).toContain('Reduce input groups=2');
  });

  test('a combiner keeps a secondary sort, and short keys', async () => {
    const args = [...CAT, ...sortedBy('-k1,1 -k2,2nr', 2), '-reducer', 'cat'];
    const input = 'a\t2\tx\nb\t1\ty\na\t10\tz\nc\na\t9\nc\t\n';
    const { parts, stderr } = await streaming(input, [
      ...args,
      '-combiner',
      'sh -c "echo reporter:counter:G,ran,1 >&2; cat"',
    ]);
    expect(stderr).toMatch(/\t\tran=[1-9]/);
    expect(parts).toEqual(await partsOf(input, args));
    expect(parts[0]).toMatch(/^a\t10\tz\na\t9\t\na\t2\tx\n/);
  });

  test.each([
    { 'stream.reduce.output.field.separator': ',' },
    { 'stream.reduce.input.field.separator': ',' },
    { 'stream.reduce.input.field.separator': ',', 'stream.reduce.output.field.separator': ',' },
    { 'stream.map.output.field.separator': ',' },
  ])('a combiner that changes nothing leaves keys whole under %j', async (separators) => {
    const args = [...ONE_MAP, ...CAT, ...define(separators), '-numReduceTasks', '3'];
    const input = 'a,b\t1,2\na\t3\nc,d,e\t\nf\n\n';
    expect(await partsOf(input, [...args, '-combiner', 'cat'])).toEqual(await partsOf(input, args));
  });

  test('a combiner runs with the reduce separators', async () => {
    const separators = define({
      'stream.reduce.input.field.separator': ':',
      'stream.reduce.output.field.separator': '=',
    });
    const sum = `awk -F: '{ n[$1] += $2 } END { for (k in n) print k "=" n[k] }'`;
    expect(await partsOf('a\t1\nb\t5\na\t2\n', [...ONE_MAP, ...CAT, ...separators, '-combiner', sum])).toEqual([
      'a\t3\nb\t5\n',
    ]);
  });

  test('what a combiner prints is sorted and partitioned again', async () => {
    const args = ['-reducer', 'cat', '-numReduceTasks', '2'];
    const combined = await partsOf('a\nb\nc\nd\n', [...args, ...CAT, '-combiner', 'tr abcd zyxw']);
    expect(combined).toEqual(await partsOf('a\nb\nc\nd\n', [...args, '-mapper', 'tr abcd zyxw']));
  });

  test('a combiner is given one partition at a time', async () => {
    const args = [...ONE_MAP, ...CAT, '-combiner', 'head -1', '-numReduceTasks', '2'];
    expect(await partsOf('a\nb\nc\nd\n', args)).toEqual(['a\t\n', 'b\t\n']);
  });

  test('-rn works, specs need no class, blanks are skipped and 01 is 1', async () => {
    const options = define({ 'mapred.text.key.comparator.options': '-rn' });
    expect(await partsOf('  9 a\n 10 b\n  2 c\n', [...CAT, ...options])).toEqual([' 10 b\t\n  9 a\t\n  2 c\t\n']);
    expect(await partsOf('1\tb\n01\tc\n01\ta\n', [...CAT, ...sortedBy('-k1,1n -k2,2', 2)])).toEqual([
      '01\ta\t\n1\tb\t\n01\tc\t\n',
    ]);
    for (const bad of ['-f', '-k1,1g', '-k0', '-t,']) {
      expect(await refusal('a\n', [...CAT, ...sortedBy(bad)])).toContain(`"${bad}" is not a key spec`);
    }
  });

  test('separators of several characters are matched whole', async () => {
    const separator = define({ 'mapreduce.map.output.key.field.separator': '::' });
    expect(await partsOf('a::x::2\nb::yy::1\n', [...CAT, ...separator, ...sortedBy('-k3,3n')])).toEqual([
      'b::yy::1\t\na::x::2\t\n',
    ]);
    const keyValue = ['-inputformat', 'KeyValueTextInputFormat', '-D', 'key.value.separator.in.input.line=::'];
    expect(await partsOf('a:b::c\n', [...MAP_ONLY, ...keyValue])).toEqual(['a:b\tc\n']);
  });
});

describe('options', () => {
  test('-cmdenv keeps its spaces', async () => {
    expect(await partsOf('x\n', [...MAP_ONLY, '-cmdenv', 'A=a b c=d', '-mapper', 'printenv A'])).toEqual([
      'a b c=d\t\n',
    ]);
  });

  test.each([
    [['-mapper', 'tac'], '-mapper is given twice'],
    [['-D', 'name'], '-D takes name=value, not "name"'],
    [['-conf', 'absent.xml'], 'absent.xml'],
    [['-D', 'mapred.output.compress=yes'], 'mapred.output.compress'],
    [['-io', 'json'], 'not "json"'],
    [['-D', 'stream.map.output.field.separator='], 'stream.map.output.field.separator'],
  ])('%j is refused by name', async (args, message) => {
    expect(await refusal('a\n', [...CAT, ...args])).toContain(message);
  });

  test('a second -files adds to the first', async () => {
    const files = { 'in/data': 'x\n', 'd/a': 'a\n', 'd/b': 'b\n' };
    expect(await partsOf(files, [...MAP_ONLY, '-files', 'd/a', '-files', 'd/b', '-mapper', 'cat a b'])).toEqual([
      'a\t\nb\t\n',
    ]);
  });

  test('an empty value and split.maxsize count', async () => {
    const properties = define({ 'mapred.textoutputformat.separator': '', 'mapred.max.split.size': 3 });
    expect(await partsOf('a\tb\nc\td\n', [...MAP_ONLY, ...CAT, ...properties])).toEqual(['ab\n', 'cd\n', '']);
  });

  test('-jobconf under an old name beats -D under the new one, wherever they stand', async () => {
    const args = ['-jobconf', 'mapred.reduce.tasks=3', '-D', 'mapreduce.job.reduces=2'];
    expect(await partsOf('a\n', [...CAT, ...args])).toHaveLength(3);
  });

  test('-D straight after -input is an option', async () => {
    expect(await partsOf('a\n', ['-input', 'in', '-D', 'mapreduce.job.reduces=2', ...CAT])).toEqual(['a\t\na\t\n', '']);
  });
});

describe('data', () => {
  test('-io keyonlytext gives the mapper the lines of a text file', async () => {
    expect(await partsOf('b\t1\na\n', [...CAT, '-reducer', 'cat', '-io', 'keyonlytext'])).toEqual(['a\nb\t1\n']);
  });

  test('LongValueSum does not wrap, and keys keep their bytes', async () => {
    const input = Buffer.from('LongValueSum:\xff\t9223372036854775807\n'.repeat(5), 'latin1');
    const { box } = await streaming(input, [...CAT, '-reducer', 'aggregate']);
    expect((await box.sh('cat out/part-00000')).bytes.toString('latin1')).toBe('\xff\t46116860184273879035\n');
  });

  test('compression is recognised without its extension, or refused', async () => {
    expect(await partsOf({ 'in/log.1': zlib.gzipSync('a\n') }, CAT)).toEqual(['a\t\n']);
    expect(await refusal({ 'in/log': Buffer.from('fd377a585a000004', 'hex') }, CAT)).toContain('xz');
    expect(await refusal({ 'in/log.snappy': 'x' }, CAT)).toContain('snappy');
    const nLines = [...CAT, '-inputformat', `${LIB}NLineInputFormat`];
    expect(await refusal({ 'in/a.gz': zlib.gzipSync('a\n') }, nLines)).toContain('NLineInputFormat');
  });

  test('a line over the maximum length is not skipped', async () => {
    const limit = define({ 'mapreduce.input.linerecordreader.line.maxlength': 5 });
    expect(await partsOf('short\n', [...CAT, ...limit])).toEqual(['short\t\n']);
    expect(await refusal('a\ntoo long\n', [...CAT, ...limit])).toMatch(/offset 2.*line\.maxlength/);
  });

  test('an XML mark after a partial match is found, and an unended record is an error', async () => {
    const reader = [...MAP_ONLY, ...CAT, '-inputreader', 'StreamXmlRecordReader,begin=<r>,end=</r>'];
    expect(await partsOf('<<r>a<</r>', reader)).toEqual(['<r>a<</r>\t\n']);
    expect(await refusal('<r>a</r><r>b', reader)).toContain('offset 8 that no </r> ends');
  });

  test('counters may have commas, blanks and long names, and a malformed line fails nothing', async () => {
    const long = 'n'.repeat(100);
    const lines = ['G,a,b,2', 'G,spaced, 3', `G,${long},4`, 'G,bad,x', ',,', 'G,huge,99999999999999999999'];
    const script = `#!/bin/sh\n${lines.map((line) => `echo 'reporter:counter:${line}' >&2\n`).join('')}`;
    const { status, stderr } = await streaming({ 'in/data': 'x\n', 'm.sh': script }, [...MAP_ONLY, '-mapper', 'm.sh']);
    expect(status).toBe(0);
    expect(stderr).toContain(`\tG\n\t\ta,b=2\n\t\t${long}=4\n\t\tspaced=3\n`);
  });
});
