import type { Format } from '../format.ts';

export const sequence = {
  title: 'sequence files',
  options: {},
  read: async (splits, _options, scope) => (await import('./sequence-input.ts')).readSequences(splits, scope),
} satisfies Format<object>;
