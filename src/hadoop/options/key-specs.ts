import { UsageError } from '../../base/errors.ts';
import { type KeySpec, WHOLE_KEY } from '../../shuffle/key-fields.ts';

const SPEC = /^-k(\d{1,9})(?:\.(\d{1,9}))?([nr]*)(?:,(\d{1,9})(?:\.(\d{1,9}))?([nr]*))?$/;

function withFlags(spec: KeySpec, flags: string): KeySpec {
  return { ...spec, numeric: flags.includes('n'), reverse: flags.includes('r') };
}

/** Reads the value of `property`, such as `-k1,1 -k2,2nr`. */
export function parseKeySpecs(options: string, property: string): KeySpec[] {
  const words = options.replaceAll(/(^|\s)-k\s+/g, '$1-k').match(/\S+/g) ?? [];
  const isBare = (word: string): boolean => /^-[nr]+$/.test(word);
  const bareFlags = words.filter(isBare).join('');
  const specs = words
    .filter((word) => !isBare(word))
    .map((word) => {
      const [, startField, startChar = 1, startFlags, endField = 0, endChar = 0, endFlags = ''] = SPEC.exec(word) ?? [];
      if (!(Number(startField) > 0 && Number(startChar) > 0)) {
        throw new UsageError(
          `${property}: "${word}" is not a key spec. Write -kF[.C][nr][,F[.C][nr]], counting from 1, or -n or -r. ` +
            'The separator is mapreduce.map.output.key.field.separator.',
        );
      }
      const range = { startField: +startField!, startChar: +startChar, endField: +endField, endChar: +endChar };
      return withFlags({ ...WHOLE_KEY, ...range }, startFlags! + endFlags || bareFlags);
    });
  return specs.length === 0 && words.length > 0 ? [withFlags(WHOLE_KEY, bareFlags)] : specs;
}
