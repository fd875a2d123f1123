// Counts each run of the letters a to z, in lower case.
import { job, sum } from 'mr-engine';

export default job
  .map<string, number>((line, emit) => {
    for (const word of line.match(/[a-z]+/gi) ?? []) emit(word.toLowerCase(), 1);
  })
  .reduce(sum);
