import { checkKey } from '../../bytes/key-rules.ts';
import { exactNumber, toJson } from '../../operator/pair-text.ts';
import type { TextOptions } from '../encoding.ts';
import type { Format, PartWriter } from '../format.ts';
import { LineInput } from '../lines/line-input.ts';
import { LineReader } from '../lines/line-reader.ts';
import { PairFileWriter } from '../lines/line-writers.ts';

function pairJson(key: unknown, value: unknown): string {
  checkKey(key);
  const keyText = toJson(key, exactNumber);
  return value === undefined ? `{"key":${keyText}}` : `{"key":${keyText},"value":${toJson(value, exactNumber)}}`;
}

export const jsonl = {
  optionNames: ['encoding'],
  async read(splits, { encoding }, scope, rejects) {
    const parser = new (await import('./json-lines.ts')).JsonLines();
    const reader = new LineReader(scope, 'auto', encoding);
    return new LineInput(splits, { reader, parserFor: () => parser }, encoding, rejects);
  },
  writer: async (): Promise<PartWriter> => ({ pairs: (path) => new PairFileWriter(path, pairJson) }),
} satisfies Format<TextOptions>;
