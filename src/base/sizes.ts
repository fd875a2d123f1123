import { refuseOption } from './options.ts';

/** Bytes, or text such as `256M`. */
export type Size = number | string;

export const MEBIBYTE = 2 ** 20;

/** The bytes that the option `name` asks for. */
export function parseSize(value: Size, name: string, most: number = Infinity): number {
  const match = /^(\d+(?:\.\d+)?) ?(?:([kmgt])i?)?b?$/i.exec(String(value).trim());
  const bytes = match ? Math.floor(Number(match[1]) * 1024 ** ' kmgt'.indexOf(match[2]?.toLowerCase() ?? ' ')) : 0;
  if (bytes < 1) refuseOption(name, 'a size such as 65536, 512K, 256M or 2G', value);
  return bytes <= most ? bytes : refuseOption(name, `at most ${most / MEBIBYTE}M`, value);
}
