import { formatMinute } from '../../workflow/triggers/calendar.ts';
import { configurationXml } from '../xml/configuration.ts';
import type { Functions } from './evaluate.ts';
import { replaceAll } from './replace-all.ts';
import { ElError, type Value, isMap, toText } from './values.ts';

export const TASK_COUNTERS = 'org.apache.hadoop.mapred.Task$Counter';

export const CONSTANTS: ReadonlyMap<string, Value> = new Map<string, Value>([
  ...['KB', 'MB', 'GB', 'TB', 'PB'].map((name, index) => [name, 1024n ** BigInt(index + 1)] as const),
  ['MINUTES', 1n],
  ['HOURS', 60n],
  ['DAYS', 1440n],
  ['RECORDS', TASK_COUNTERS],
  ['MAP_IN', 'MAP_INPUT_RECORDS'],
  ['MAP_OUT', 'MAP_OUTPUT_RECORDS'],
  ['REDUCE_IN', 'REDUCE_INPUT_RECORDS'],
  ['REDUCE_OUT', 'REDUCE_OUTPUT_RECORDS'],
  ['GROUPS', 'REDUCE_INPUT_GROUPS'],
]);

/** The constants of a `uri-template`, and where each lies in a formatted time. */
export const TIME_FIELDS = { YEAR: [0, 4], MONTH: [5, 7], DAY: [8, 10], HOUR: [11, 13], MINUTE: [14, 16] } as const;

function entries(map: Value): [string, string][] {
  if (!isMap(map)) throw new ElError(`'${toText(map)}' is not a map`);
  return [...map].map(([key, value]) => [key, toText(value)]);
}

function escapeProperty(text: string): string {
  return JSON.stringify(text)
    .slice(1, -1)
    .replaceAll('\\"', '"')
    .replaceAll(/[=:#!]|^ /g, '\\$&')
    .replaceAll(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).toUpperCase().padStart(4, '0')}`);
}

function appendAll(text: string, suffix: string, separator: string): string {
  const parts = text.split(separator);
  while (parts.length > 1 && parts.at(-1) === '') parts.pop();
  return parts.map((part) => part + suffix).join(separator);
}

export const BASIC_FUNCTIONS: Functions<unknown> = {
  firstNotNull: (_, a, b) => a ?? b,
  concat: (_, a, b) => toText(a) + toText(b),
  trim: (_, text) => toText(text).trim(),
  replaceAll: (_, text, pattern, replacement) => replaceAll(toText(text), toText(pattern), toText(replacement)),
  appendAll: (_, text, suffix, separator) => appendAll(toText(text), toText(suffix), toText(separator)),
  urlEncode: (_, text) => new URLSearchParams({ '': toText(text) }).toString().slice(1),
  timestamp: () => formatMinute(Date.now()),
  toJsonStr: (_, map) => JSON.stringify(Object.fromEntries(entries(map))),
  toPropertiesStr: (_, map) =>
    entries(map)
      .map(([key, value]) => `${escapeProperty(key).replaceAll(/(?<!^\\) /g, '\\ ')}=${escapeProperty(value)}\n`)
      .join(''),
  toConfigurationStr: (_, map) => configurationXml(entries(map)),
};
