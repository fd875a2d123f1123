// Part files in Hadoop's output formats.
import { KEY, VALUE } from '../../bytes/batch.ts';
import { CODEC_EXTENSIONS } from '../../formats/codecs/codecs.ts';
import { appendBytes } from '../../fs/files.ts';
import { NO_SEPARATOR } from '../../bytes/lines.ts';
import type { CustomOutput } from '../../plan/description.ts';
import { compressedAtClose } from '../../formats/codecs/compressed-sink.ts';
import { LineFileWriter } from '../../formats/lines/line-writers.ts';
import type { TaskScope } from '../../operator/scope.ts';
import { type ByteSink, NOWHERE, tappedSink } from '../../operator/streams.ts';
import { sequenceSink } from '../../formats/sequence-file/sequence-sink.ts';
import { NULL, TEXT, type Types } from '../../formats/writables/writables.ts';
import type { OutputSettings } from '../options/settings.ts';
import { chain, rewrite } from './records.ts';

/** A NullWritable is left out, and the separator with it. */
function textSink(file: string, separator: string, types: Types, { heap }: TaskScope): ByteSink {
  if (types.every((type) => type === NULL)) return emptyFile(file);
  const showing = ([KEY, VALUE] as const).map((column, index) => {
    const type = types[index]!;
    return type !== TEXT && type !== NULL && rewrite(column, (payload) => type.show(payload));
  });
  const writer = new LineFileWriter(file, heap, types.includes(NULL) ? NO_SEPARATOR : Buffer.from(separator));
  return tappedSink(writer, chain(showing)(heap));
}

function emptyFile(file: string): ByteSink {
  appendBytes(file, '');
  return NOWHERE;
}

export function outputOf({ format, lazy }: OutputSettings, types: Types): CustomOutput {
  const plain = { extension: '', lazy };
  if (format.kind === 'none') return { ...plain, open: emptyFile };
  if (format.kind === 'sequence') {
    return { ...plain, open: (file) => sequenceSink(file, { ...format, key: types[0], value: types[1] }) };
  }
  const { separator, codec } = format;
  if (!codec) return { ...plain, open: (file, scope) => textSink(file, separator, types, scope) };
  return {
    extension: CODEC_EXTENSIONS[codec],
    lazy,
    open: (file, scope) => compressedAtClose(file, codec, scope, (text) => textSink(text, separator, types, scope)),
  };
}
