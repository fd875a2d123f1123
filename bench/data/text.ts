// Text to count words in.
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { runNow, shell } from '../harness/commands.ts';
import { appendLines, dataSet, randomIntegers } from './generate.ts';

const DICTIONARY = process.env.MR_BENCH_GCIDE ?? '/usr/share/dictd/gcide.dict.dz';
const COPIES = 5;
const WORDS_PER_LINE = 10;

function asciiDictionary(): Buffer {
  if (!fs.existsSync(DICTIONARY)) {
    throw new Error(
      `${DICTIONARY} is missing. Install Debian's dict-gcide, or set MR_BENCH_GCIDE to its gcide.dict.dz.`,
    );
  }
  const text = gunzipSync(fs.readFileSync(DICTIONARY)).toString('latin1');
  return Buffer.from(`${text.replace(/[\x80-\xff]/g, '')}\n`, 'latin1');
}

/** At scale 1, five copies of the GCIDE dictionary: 200 MB, 668,162 distinct words. */
export function dictionaryText(scale: number): string {
  return dataSet(`gcide-${scale}.txt`, (file) => {
    const text = asciiDictionary();
    for (let left = COPIES * scale; left > 0; left--) {
      const end = text.indexOf('\n', Math.floor(Math.min(left, 1) * (text.length - 1))) + 1;
      fs.appendFileSync(file, text.subarray(0, end));
    }
  });
}

export function repeated(original: string, times: number): string {
  return dataSet(`${times}-times-${path.basename(original)}`, (file) => {
    const content = fs.readFileSync(original);
    for (let i = 0; i < times; i++) fs.appendFileSync(file, content);
  });
}

/** A directory of `count` files, `00000` and up, that together hold the lines of `original`. */
export function pieces(original: string, count: number): string {
  return dataSet(`${count}-pieces-${path.basename(original)}`, (dir) =>
    runNow(shell(`mkdir "$2"; split -d -a 5 -n l/${count} "$1" "$2/"`, original, dir)),
  );
}

/** Each takes 12 bytes of UTF-8 to spell a word, and has at least 2^27 words. */
const ALPHABETS = {
  ascii: [{ first: 0x61, size: 26, letters: 12 }],
  'non-ascii': [
    { first: 0x430, size: 32, letters: 6 }, // Cyrillic
    { first: 0x4e00, size: 4096, letters: 4 }, // Han
    { first: 0x1f400, size: 512, letters: 3 }, // emoji
  ],
};

type Script = keyof typeof ALPHABETS;

/** Different ids below 2^27 give different words, in no particular order. */
function spell(id: number, script: Script): string {
  const { first, size, letters } = ALPHABETS[script][id % ALPHABETS[script].length]!;
  const scrambled = Math.imul(id + 1, 0x9e3779b1) & (2 ** 27 - 1);
  // Six digits tell any two ids apart; a longer word repeats them.
  const digit = (place: number): number => Math.floor(scrambled / size ** (place % 6)) % size;
  let word = '';
  for (let place = 0; place < letters; place++) word += String.fromCodePoint(first + digit(place));
  return word;
}

/** Lines of ten words, which are all distinct or else drawn evenly from a vocabulary a tenth their number. */
export function randomWords(words: number, script: Script, kind: 'repeating' | 'distinct'): string {
  const lines = Math.ceil(words / WORDS_PER_LINE);
  return dataSet(`words-${script}-${kind}-${lines}.txt`, (file) => {
    const below = randomIntegers('words');
    let written = 0;
    const nextWord = (): string => spell(kind === 'distinct' ? written++ : below(lines), script);
    appendLines(file, lines, () => Array.from({ length: WORDS_PER_LINE }, nextWord).join(' '));
  });
}
