import fs from 'node:fs';
import { expect } from 'vitest';
import { sandbox } from '../support/sandbox.ts';

export const LIB = 'org.apache.hadoop.mapred.lib.';
export const IO = 'org.apache.hadoop.io.';
export const ONE_MAP = ['-D', 'mapreduce.job.maps=1'];
export const MAP_ONLY = [...ONE_MAP, '-numReduceTasks', '0'];
export const CAT = ['-mapper', 'cat'];

/** `-D` options. */
export const define = (properties: Record<string, string | number | boolean>) =>
  Object.entries(properties).flatMap(([name, value]) => ['-D', `${name}=${value}`]);

export const splitsOf = (bytes: number) =>
  define({ 'mapreduce.job.maps': 1, 'mapreduce.input.fileinputformat.split.maxsize': bytes });

export function partsIn(directory: string, encoding: BufferEncoding = 'utf8') {
  const names = fs.existsSync(directory) ? fs.readdirSync(directory).sort() : [];
  return names
    .filter((name) => name.startsWith('part-'))
    .map((name) => fs.readFileSync(`${directory}/${name}`, encoding));
}

type Files = Record<string, string | Buffer>;

/** Runs `mr streaming` from `in` to `out`. A lone string is the one input file. */
export async function streaming(files: Files | string | Buffer, args: string[]) {
  const box = sandbox(typeof files === 'string' || Buffer.isBuffer(files) ? { 'in/data': files } : files);
  const run = await box.mr(['streaming', '-input', 'in', '-output', 'out', ...args]);
  return { ...run, box, parts: partsIn(box.at('out')) };
}

/** The part files of a job that must succeed. */
export async function partsOf(files: Files | string | Buffer, args: string[]) {
  const { status, stderr, parts } = await streaming(files, args);
  expect(status, stderr).toBe(0);
  return parts;
}

/** The stderr of a job that must fail and leave no output. */
export async function refusal(files: Files | string | Buffer, args: string[], expectedStatus = 1) {
  const { status, stderr, box } = await streaming(files, args);
  expect(status, stderr).toBe(expectedStatus);
  expect(stderr).not.toMatch(/^\s+at .*\.js:\d+/m);
  expect(box.exists('out')).toBe(false);
  return stderr;
}

/** A seeded generator of whole numbers below a bound. */
export function randomIntegers(seed: number) {
  return (bound: number) => {
    seed = (Math.imul(seed, 1103515245) + 12345) >>> 0;
    return (seed >>> 8) % bound;
  };
}
