// The five most frequent words. A second step takes the word counts as its records.
import { topK } from 'mr-engine';
import wordCounts from '../wordcount/wordcount.ts';

interface Entry {
  word: string;
  count: number;
}

export default wordCounts
  .map<string, Entry>(([word, count], emit) => emit('top', { word, count }))
  .reduce(topK(5, (entry: Entry) => entry.count));
