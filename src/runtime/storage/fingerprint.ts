import { hash } from 'node:crypto';
import fs from 'node:fs';
import { inspect } from 'node:util';
import { builtInReference } from '../../combiner/built-in.ts';
import type { InputFile } from '../../formats/input-file.ts';
import type { LoadedProgram } from '../code/load-program.ts';
import type { Settings } from '../settings.ts';
import type { Fingerprint } from './ledger.ts';
import { NamedFiles, statFile } from './named-files.ts';

const MAX_HASHED_BYTES = 16 * 2 ** 20;
const WHOLE_VALUE = { depth: null, maxArrayLength: null, maxStringLength: null, sorted: true, customInspect: false };

function digest(value: unknown): string {
  return hash('sha256', inspect(value, WHOLE_VALUE));
}

/** Unlike the time of modification, ctime cannot be set back by `cp -p` or `touch`. */
function stampOf(file: string): unknown {
  const stats = statFile(file);
  return [stats?.size, stats?.ctimeMs];
}

function stateOf(file: string): string {
  try {
    if (fs.statSync(file).size <= MAX_HASHED_BYTES) return hash('sha256', fs.readFileSync(file));
  } catch {
    // Its stamp will do.
  }
  return digest(stampOf(file));
}

/** Every field of a description, with functions as their source, and a step that is met again as its first name. */
function fieldsOf(value: unknown, name: string = '', steps: Map<unknown, string> = new Map()): [string, unknown][] {
  if (steps.has(value)) return [[name, { sameAs: steps.get(value) }]];
  if (name.endsWith('.source.step')) steps.set(value, name);
  if (typeof value === 'function') {
    const reference = builtInReference(value);
    return reference ? fieldsOf(reference, name) : [[name, String(value)]];
  }
  const fields = typeof value === 'object' && value !== null ? Object.entries(value) : [];
  if (fields.length === 0 || ArrayBuffer.isView(value)) return [[name, value]];
  return fields.flatMap(([key, field]) => fieldsOf(field, `${name}.${key}`, steps));
}

function engineVersion(): string {
  const manifest = fs.readFileSync(new URL('../package.json', import.meta.url), 'utf8');
  return (JSON.parse(manifest) as { version: string }).version;
}

/** Changes whenever the inputs, the code or the settings change in a way that could change a task's result. */
export function fingerprint(
  { description, code, bundle }: LoadedProgram,
  settings: Settings,
  inputs: readonly InputFile[],
): Fingerprint {
  const {
    maxAttempts: _attempts,
    taskTimeoutMs: _timeout,
    overwrite: _overwrite,
    runner: _runner,
    report: _report,
    params,
    ...others
  } = settings;
  const fields = fieldsOf({ description, code: code?.kind === 'factory' ? code : undefined });
  const texts = [...fields, ...fieldsOf(params)].map(([, value]) => value).filter((value) => typeof value === 'string');
  const named = new NamedFiles(settings.cwd);
  named.search(texts.join('\n'));
  if (bundle) named.search(bundle.replace(/^\/\/# sourceMappingURL=.*/m, ''), `${settings.cwd}/job.js`);
  const statesOf = (files: Set<string>): [string, string][] => Array.from(files, (file) => [file, stateOf(file)]);
  return {
    exact: Object.fromEntries([
      ['the version of mr', engineVersion()],
      ['the input', digest(inputs.map((input) => [input, stampOf(input.path)]))],
      ['the params', digest(params)],
      ['the settings', digest(others)],
      ...statesOf(named.programs),
      ['the job', digest([fields, bundle])],
      ...Array.from(named.variables, (name) => [`$${name}`, digest(process.env[name])]),
    ]),
    ifPresent: Object.fromEntries(statesOf(named.data)),
  };
}
