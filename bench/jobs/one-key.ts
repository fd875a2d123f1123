// Every line is a number, and a value of the same key.
import { job } from 'mr-engine';

export default job
  .map<string, number>((line, emit) => emit('all', Number(line)))
  .reduce((_, values) => {
    let total = 0;
    for (const value of values) total += value;
    return total;
  });
