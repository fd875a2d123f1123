import path from 'node:path';
import { MrError, errorCode, errorMessage } from '../../base/errors.ts';

export type CodecName = 'gzip' | 'deflate' | 'bzip2' | 'zstd';

export const CODEC_EXTENSIONS: Readonly<Record<CodecName, string>> = {
  gzip: '.gz',
  deflate: '.deflate',
  bzip2: '.bz2',
  zstd: '.zst',
};

export function isCodecName(name: string): name is CodecName {
  return Object.hasOwn(CODEC_EXTENSIONS, name);
}

export function codecOfName(file: string): CodecName | undefined {
  const extension = path.extname(file).toLowerCase();
  return (Object.keys(CODEC_EXTENSIONS) as CodecName[]).find((codec) => CODEC_EXTENSIONS[codec] === extension);
}

/** How many bytes `sniffCompression` looks at. */
export const SNIFF_BYTES = 10;

// Patterns over hex digits. zlib's two-byte header counts only in the forms that are not valid UTF-8.
const SIGNATURES: readonly (readonly [string, RegExp])[] = [
  ['gzip', /^1f8b08/],
  ['bzip2', /^425a683[1-9](314159265359|177245385090)/],
  ['zstd', /^28b52ffd/],
  ['deflate', /^78(9c|da(?![89ab]))/],
  ['xz', /^fd377a585a00/],
  ['zip', /^504b(0304|0506)/],
  ['lz4', /^04224d18/],
  ['7z', /^377abcaf271c/],
  ['rar', /^526172211a07/],
  ['lzo', /^894c5a4f000d0a1a0a/],
  ['snappy', /^(ff060000734e61507059|82534e4150505900)/],
  ['compress', /^1f9d[89]/],
];

/** The compression format that a file's first bytes announce: a `CodecName`, or one that `mr` cannot read. */
export function sniffCompression(head: Buffer): string | undefined {
  const hex = head.toString('hex', 0, SNIFF_BYTES);
  return SIGNATURES.find(([, signature]) => signature.test(hex))?.[0];
}

/**
 * Every member of a compressed stream. Empty, truncated or damaged data, or anything after the last member, throws
 * an MrError (`MR_INPUT`) that does not name the file. The source must not reuse its chunks.
 */
export async function* decompress(codec: CodecName, source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  try {
    if (codec === 'bzip2') {
      const { bzip2Blocks } = await import('./bzip2-read.ts');
      for await (const block of bzip2Blocks(source)) yield block.data;
    } else {
      yield* (await import('./zlib.ts')).inflateMembers(codec, source);
    }
  } catch (error) {
    const code = errorCode(error) ?? '';
    if (!/^(Z|ZSTD)_/.test(code)) throw error;
    const fault = code === 'Z_BUF_ERROR' ? 'cut short' : `damaged (${errorMessage(error)})`;
    throw new MrError('MR_INPUT', `the ${codec} data is ${fault}`, { cause: error });
  }
}

/** One compressed stream, which is valid even for no input. The source must not reuse its chunks. */
export async function* compress(codec: CodecName, source: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  if (codec === 'bzip2') yield* (await import('./bzip2-write.ts')).bzip2Stream(source);
  else yield* (await import('./zlib.ts')).deflateStream(codec, source);
}
