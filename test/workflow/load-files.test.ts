import { execFileSync } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { gzipSync } from 'node:zlib';
import { database } from 'mr-engine/workflow';
import { expect, test } from 'vitest';
import { workbench } from './support.ts';

function loader(name, content, create = 'id INTEGER NOT NULL, name TEXT') {
  const box = workbench({ [name]: content });
  const db = database(`sqlite:${box.at('test.db')}`);
  return async () => {
    await db.table('t', { create }).load(box.file(name));
    return (await db.query('SELECT * FROM t')).map(Object.values);
  };
}

test.each([
  ['a.csv.gz', gzipSync('id,name\n1,"a, b"\n2,\n')],
  ['a.jsonl.gz', gzipSync('{"id":1,"name":"a, b"}\n{"id":2}\n')],
  ['part-00000.gz', gzipSync('key,value\n1,"a, b"\n2,\n')],
  ['cr.csv', 'id,name\r1,"a, b"\r2,\r'],
  ['doubled.csv', 'id,name\r\r\n1,"a, b"\r\r\n2,\r\r\n'],
  ['mixed.csv', 'id,name\n1,"a, b"\r2,\r\r\n'],
  ['mixed-cr.csv', 'id,name\r1,"a, b"\n2,\n'],
  ['reversed.csv', 'id,name\n\r1,"a, b"\n\r2,\n\r'],
])('a load reads %s', async (name, content) => {
  expect(await loader(name, content)()).toEqual([
    [1, 'a, b'],
    [2, null],
  ]);
});

test('a row that looks like the header is data, and a quoted name does not make spaces meaningless', async () => {
  expect(await loader('a.csv', '"a, b",c\n"a, b",c\n x, y\n', '"a, b" TEXT, c TEXT')()).toEqual([
    ['a, b', 'c'],
    [' x', ' y'],
  ]);
});

test('spaces after a delimiter are dropped, but not those at the end of a field, nor a CR between quotes', async () => {
  expect(await loader('a.csv', 'id, name\n1, a \n2, "b\r\nc\r"\n3, d\r\r\n')()).toEqual([
    [1, 'a '],
    [2, 'b\r\nc\r'],
    [3, 'd'],
  ]);
});

test('a load reads a named pipe', async () => {
  const box = workbench({});
  execFileSync('mkfifo', [box.at('a.tsv')]);
  const table = database(`sqlite:${box.at('test.db')}`).table('t', { create: 'id INTEGER, name TEXT' });
  const [count] = await Promise.all([table.load(box.file('a.tsv')), writeFile(box.at('a.tsv'), '1\ta\n2\tb\n')]);
  expect(count).toBe(2);
});

test('a row far into a file is named by its line, past fields that span lines', async () => {
  const rows = '1,"one\ntwo"\n'.repeat(30_000);
  await expect(loader('a.csv', `\nid,name\n${rows},late\n`)()).rejects.toThrow('a.csv, line 60003: column id must');
});

test("a fault in a file comes without advice about a job's flags", async () => {
  await expect(loader('a.csv', 'id,name\n1,"a"b\n')()).rejects.toThrow(
    /^nothing was loaded into t, because \S*a\.csv, line 2 has text after a closing quote\.$/,
  );
});
