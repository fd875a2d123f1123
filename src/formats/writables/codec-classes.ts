import type { CodecName } from '../codecs/codecs.ts';

const COMPRESS = 'org.apache.hadoop.io.compress.';

export const CODEC_CLASSES: ReadonlyMap<string, CodecName> = new Map([
  [`${COMPRESS}DefaultCodec`, 'deflate'],
  [`${COMPRESS}DeflateCodec`, 'deflate'],
  [`${COMPRESS}GzipCodec`, 'gzip'],
  [`${COMPRESS}BZip2Codec`, 'bzip2'],
  [`${COMPRESS}ZStandardCodec`, 'zstd'],
]);
