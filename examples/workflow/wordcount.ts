// mr task run wordcount.ts WordCount --input-file in.txt
import { external, file, param, task } from 'mr-engine/workflow';

function count(text: string): string {
  const counts = new Map<string, number>();
  for (const word of text.split(/\s+/)) if (word) counts.set(word, (counts.get(word) ?? 0) + 1);
  return [...counts.keys()]
    .sort()
    .map((word) => `${word}\t${counts.get(word)}\n`)
    .join('');
}

const InputFile = external({ name: 'InputFile', params: { path: param.string() }, output: (p) => file(p.path) });

export const WordCount = task({
  name: 'WordCount',
  description: 'Counts the words of a text file',
  params: { inputFile: param.string(), outputFile: param.string({ default: 'counts.tsv' }) },
  requires: (p) => InputFile({ path: p.inputFile }),
  output: (p) =>
    file(p.outputFile, { columns: { word: 'A run of characters between spaces', count: 'How often it occurs' } }),
  async run({ input, output }) {
    await output.write(count(await input.text()));
  },
});
