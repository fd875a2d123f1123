// From properties to the mapper, combiner and reducer, and the types of the records between them.
import { UsageError } from '../../base/errors.ts';
import type { Configuration } from '../config/configuration.ts';
import { BYTES, LONG, NULL, TEXT, TYPED_BYTES, WRITABLES, shortName } from '../../formats/writables/writables.ts';
import { parseFieldSelection } from '../library/field-selection.ts';
import { compileJavaRegex } from '../library/java-regex.ts';
import { MAPPERS, REDUCERS } from './classes.ts';
import {
  type CommandStage,
  IO_NAMES,
  type InputFormat,
  type Io,
  type LibraryStage,
  type RecordTypes,
  type Stage,
} from './settings.ts';
import { configuredClass, cuttingSeparator } from './translate.ts';

type Phase = 'map' | 'reduce';

export const TEXT_PAIR: RecordTypes = [TEXT.className, TEXT.className];
export const OFFSET_AND_LINE: RecordTypes = [LONG.className, TEXT.className];
const TEXT_AND_LONG: RecordTypes = [TEXT.className, LONG.className];

const IO_TYPES: Readonly<Record<Io, RecordTypes>> = {
  text: TEXT_PAIR,
  keyonlytext: [TEXT.className, NULL.className],
  rawbytes: [BYTES.className, BYTES.className],
  typedbytes: [TYPED_BYTES.className, TYPED_BYTES.className],
};

const KEY_AND_VALUE_CLASSES = {
  plural: 'key and value classes',
  classes: new Map(WRITABLES.map(({ className }) => [className, className])),
};

/** Hadoop's words: no shell, a quote always ends a word, and a backslash is an ordinary character. */
function tokenise(command: string): string[] {
  const words = command.matchAll(/'([^']*)(?:'|$)|"([^"]*)(?:"|$)|([^ '"]+)/g);
  return Array.from(words, ([, single, double, bare]) => single ?? double ?? bare!).filter(Boolean);
}

function ioOf(conf: Configuration, property: string): Io {
  const name = conf.word(property)?.toLowerCase() ?? 'text';
  const io = IO_NAMES.find((known) => known === name);
  if (io === undefined) throw conf.invalid(property, `one of ${IO_NAMES.join(', ')}`);
  return io;
}

function command(conf: Configuration, property: string, phase: Phase, valueOnly: boolean): CommandStage | undefined {
  const encoded = conf.raw(property);
  if (encoded === undefined) return undefined;
  let text: string;
  try {
    text = decodeURIComponent(encoded.replaceAll('+', ' '));
  } catch {
    throw conf.invalid(property, 'URL-encoded, with % written as %25');
  }
  const argv = tokenise(text);
  if (argv.length === 0) throw new UsageError(`the ${property.split('.')[1]} command is empty.`);
  const stream = `stream.${phase}`;
  return {
    kind: 'command',
    text,
    argv,
    input: {
      io: ioOf(conf, `${stream}.input`),
      separator: conf.get(`${stream}.input.field.separator`) ?? '\t',
      valueOnly,
    },
    output: {
      io: ioOf(conf, `${stream}.output`),
      separator: cuttingSeparator(conf, `${stream}.output.field.separator`),
      fields: conf.integer(`stream.num.${phase}.output.key.fields`, 1) || 1,
    },
  };
}

function fieldSelection(conf: Configuration, phase: Phase, valueOnly: boolean): LibraryStage {
  const property = `mapreduce.fieldsel.${phase}.output.key.value.fields.spec`;
  const separator = cuttingSeparator(conf, 'mapreduce.fieldsel.data.field.separator');
  const selection = parseFieldSelection(conf.get(property) ?? '0-:', separator, property);
  return { kind: 'fieldSelection', selection, valueOnly };
}

function regexMapper(conf: Configuration): LibraryStage {
  const [property, groupProperty] = ['mapreduce.mapper.regex', 'mapreduce.mapper.regexmapper..group'];
  const pattern = conf.get(property);
  if (!pattern) throw new UsageError(`RegexMapper needs its pattern: -D ${property}=…`);
  const { source, flags } = compileJavaRegex(pattern, property);
  const groups = new RegExp(`${source}|`, 'v').exec('')!.length - 1;
  const group = conf.integer(groupProperty, 0);
  if (group > groups) throw conf.invalid(groupProperty, `at most ${groups}, the number of groups in the pattern`);
  return { kind: 'regex', source, flags, group };
}

export function libraryMapper(conf: Configuration, format: InputFormat): LibraryStage {
  const kind = configuredClass(conf, MAPPERS, 'mapred.mapper.class') ?? 'identity';
  if (kind === 'fieldSelection') return fieldSelection(conf, 'map', format.kind === 'text');
  return kind === 'regex' ? regexMapper(conf) : { kind };
}

export function libraryReducer(conf: Configuration, property: string): LibraryStage | undefined {
  const kind = configuredClass(conf, REDUCERS, property);
  return kind === 'fieldSelection' ? fieldSelection(conf, 'reduce', false) : kind && { kind };
}

export function streamingMapper(conf: Configuration, format: InputFormat): Stage {
  const io = ioOf(conf, 'stream.map.input');
  // With keyonlytext Hadoop would give the mapper the offsets of the lines and not the lines.
  const mayIgnoreKey = io === 'text' || (io === 'keyonlytext' && format.kind === 'text');
  const valueOnly = conf.boolean('stream.map.input.ignoreKey', format.kind === 'text') && mayIgnoreKey;
  return command(conf, 'stream.map.streamprocessor', 'map', valueOnly) ?? libraryMapper(conf, format);
}

export function streamingReducer(conf: Configuration): Stage {
  for (const property of ['stream.reduce.input', 'stream.reduce.output']) ioOf(conf, property);
  const stage = command(conf, 'stream.reduce.streamprocessor', 'reduce', false);
  return stage ?? libraryReducer(conf, 'mapred.reducer.class') ?? { kind: 'identity' };
}

/** A combiner has the reduce settings, but what it prints must be cut where the mapper's output was, or keys change. */
export function streamingCombiner(conf: Configuration, mapper: Stage, reducer: Stage): Stage | undefined {
  if (reducer.kind === 'aggregate') return { kind: 'aggregateCombiner' };
  const stage = command(conf, 'stream.combine.streamprocessor', 'reduce', false);
  if (!stage) return libraryReducer(conf, 'mapred.combiner.class');
  const { input, output } = stage;
  if (output.io !== 'text') return stage;
  const cutAlike =
    mapper.kind === 'command' && mapper.output.separator === output.separator && input.separator === output.separator;
  return cutAlike
    ? { ...stage, output: { ...output, fields: mapper.output.fields } }
    : { ...stage, cutsAfterInputKeys: true };
}

export function declaredTypes(conf: Configuration, prefix: string, fallback: RecordTypes): RecordTypes {
  return [
    configuredClass(conf, KEY_AND_VALUE_CLASSES, `${prefix}.key.class`) ?? fallback[0],
    configuredClass(conf, KEY_AND_VALUE_CLASSES, `${prefix}.value.class`) ?? fallback[1],
  ];
}

export function streamingMapTypes(conf: Configuration, mapper: Stage, reducer: Stage): RecordTypes {
  const fromIo = (stage: Stage, property: string): RecordTypes | undefined =>
    stage.kind === 'command' || conf.has(property) ? IO_TYPES[ioOf(conf, property)] : undefined;
  const jobTypes = (): RecordTypes =>
    fromIo(reducer, 'stream.reduce.output') ?? declaredTypes(conf, 'mapreduce.job.output', OFFSET_AND_LINE);
  return fromIo(mapper, 'stream.map.output') ?? declaredTypes(conf, 'mapreduce.map.output', jobTypes());
}

export function describeTypes(types: RecordTypes): string {
  return types.map(shortName).join(' and ');
}

/** What a stage emits when it is given `types`. */
export function typesAfter(stage: Stage, types: RecordTypes, phase: Phase): RecordTypes {
  const expect = (name: string, [key, value]: readonly [string | undefined, string]): void => {
    if (value === types[1] && (key ?? types[0]) === types[0]) return;
    const needed = key === undefined ? `${shortName(value)} values` : describeTypes([key, value]);
    throw new UsageError(`${name} needs ${needed}, but its records are ${describeTypes(types)}.`);
  };
  switch (stage.kind) {
    case 'command':
      return IO_TYPES[stage.output.io];
    case 'pipes':
      return stage.types;
    case 'identity':
      return types;
    case 'inverse':
      return [types[1], types[0]];
    case 'tokenCount':
    case 'regex':
      expect(stage.kind === 'regex' ? 'RegexMapper' : 'TokenCountMapper', [undefined, TEXT.className]);
      return TEXT_AND_LONG;
    case 'longSum':
      expect('LongSumReducer', [undefined, LONG.className]);
      return types;
    case 'aggregate':
    case 'aggregateCombiner':
      if (types[0] !== TEXT.className) expect('aggregate', TEXT_PAIR);
      return TEXT_PAIR;
    case 'fieldSelection': {
      if (phase === 'map') return TEXT_PAIR;
      expect('FieldSelectionMapReduce', TEXT_PAIR);
      const { keyFields, valueFields, restFrom } = stage.selection;
      const hasValue = valueFields.length > 0 || restFrom !== undefined;
      return [(keyFields.length > 0 ? TEXT : NULL).className, (hasValue ? TEXT : NULL).className];
    }
  }
}
