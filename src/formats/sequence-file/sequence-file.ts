import type { Format } from '../format.ts';

export const sequence = {
  optionNames: [],
  read: async (splits, _options, scope) => (await import('./sequence-input.ts')).readSequences(splits, scope),
} satisfies Format<object>;
