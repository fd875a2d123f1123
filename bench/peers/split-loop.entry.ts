// Usage: split-loop.entry.js FILE…. Runs word count's mapper over each file in a thread of its own.
import fs from 'node:fs';
import { isMainThread, Worker, workerData } from 'node:worker_threads';

const CHUNK_BYTES = 1 << 16;

function countWords(file: string): number {
  const bytes = fs.readFileSync(file);
  let words = 0;
  for (let start = 0, end = 0; start < bytes.length; start = end) {
    end = bytes.indexOf(0x0a, start + CHUNK_BYTES) + 1 || bytes.length;
    for (const line of bytes.toString('latin1', start, end).split('\n')) {
      for (const word of line.split(' ')) if (word) words++;
    }
  }
  return words;
}

const [own = '', ...others] = isMainThread ? process.argv.slice(2) : [workerData as string];
for (const file of others) new Worker(new URL(import.meta.url), { workerData: file });
console.log(countWords(own));
