// For each word, the files that hold it.
import path from 'node:path';
import { distinct, job } from 'mr-engine';

export default job
  .map<string, string>((line, emit, context) => {
    const name = path.basename(context.file ?? '');
    for (const word of line.match(/[a-z]+/gi) ?? []) emit(word.toLowerCase(), name);
  })
  .reduce(distinct);
