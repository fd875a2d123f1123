// Word count that also reports how many map tasks ran.
import fs from 'node:fs';
import { job, sum } from 'mr-engine';

export default job
  .map<string, number>({
    setup: () => fs.appendFileSync(process.env.BENCH_METRICS!, 'mapTasks 1\n'),
    each: (line, emit) => {
      for (const word of line.split(' ')) if (word) emit(word, 1);
    },
  })
  .reduce(sum);
