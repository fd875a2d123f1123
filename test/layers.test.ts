import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './support/sandbox.ts';

const LAYERS = [
  ['kernels', 'errors.ts', 'home.ts', 'secrets.ts'],
  ['bytes'],
  ['task'],
  ['input-split', 'map', 'combiner', 'shuffle', 'reduce'],
  ['streaming'],
  ['job'],
  ['hadoop', 'workflow', 'spark', 'check'],
  ['oozie'],
  ['server', 'cli', 'index.entry.ts'],
];

const layerOf = (file) => LAYERS.findIndex((names) => names.includes(file.split(path.sep)[0]));

test('imports point one way', () => {
  const src = path.join(ROOT, 'src');
  const files = fs.readdirSync(src, { recursive: true }).filter((file) => /\.tsx?$/.test(file));
  const imports = files.flatMap((file) =>
    Array.from(fs.readFileSync(path.join(src, file), 'utf8').matchAll(/(?:from |import\()'(\.[^']+)'/g), (match) => [
      file,
      path.join(path.dirname(file), match[1]),
    ]),
  );
  expect(imports.length).toBeGreaterThan(100);
  expect(files.filter((file) => layerOf(file) < 0)).toEqual([]);
  expect(imports.filter(([from, to]) => layerOf(to) > layerOf(from))).toEqual([]);
});
