import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/sandbox.ts';

const LAYERS = [
  ['base'],
  ['fs', 'process', 'kernels'],
  ['bytes'],
  ['operator'],
  ['formats'],
  ['input-split', 'combiner', 'shuffle', 'streaming'],
  ['map', 'reduce'],
  ['plan', 'report'],
  ['runtime'],
  ['job'],
  ['check', 'hadoop', 'spark'],
  ['workflow', 'database'],
  ['oozie'],
  ['server', 'cli', 'index.entry.ts'],
];

const layerOf = (file) => LAYERS.findIndex((names) => names.includes(file.split(path.sep)[0]));

const src = path.join(ROOT, 'src');
const files = fs.readdirSync(src, { recursive: true }).filter((file) => /\.(c?ts|tsx)$/.test(file));

/** For each file, those that it names: for values or for types, at once or lazily. */
const imports = new Map(
  files.map((file) => [
    file,
    Array.from(fs.readFileSync(path.join(src, file), 'utf8').matchAll(/(?:from |import[( ])'(\.[^']+)'/g), (match) =>
      path.join(path.dirname(file), match[1]).replace(/(?<!\.\w+)$/, '.ts'),
    ),
  ]),
);

/** One cycle for each import that closes one. */
function cyclesIn(graph) {
  const cycles = [];
  const done = new Set();
  const visit = (file, trail) => {
    if (trail.includes(file)) cycles.push([...trail.slice(trail.indexOf(file)), file].join(' > '));
    else if (!done.has(file)) {
      for (const next of new Set(graph.get(file))) visit(next, [...trail, file]);
      done.add(file);
    }
  };
  for (const file of graph.keys()) visit(file, []);
  return cycles;
}

test('a folder imports only from its own row and those above it', () => {
  const edges = [...imports].flatMap(([from, targets]) => targets.map((to) => [from, to]));
  expect(edges.length).toBeGreaterThan(100);
  expect(edges.filter(([, to]) => !imports.has(to))).toEqual([]);
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(edges.filter(([from, to]) => layerOf(to) > layerOf(from)).map((edge) => edge.join(' > '))).toEqual([]);
});

test('no file imports itself by way of others', () => {
  expect(cyclesIn(new Map(Object.entries({ a: ['b'], b: ['c'], c: ['b'] })))).toEqual(['b > c > b']);
  expect(cyclesIn(imports)).toEqual([]);
});
