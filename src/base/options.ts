// How an option is named, and how a wrong value for one is refused.
import { describe } from './describe.ts';
import { UsageError } from './errors.ts';

export function flagName(name: string): string {
  return name
    .replace(/([a-z\d])([A-Z])/g, '$1-$2')
    .replaceAll('_', '-')
    .toLowerCase();
}

/** As the API and the command line spell it. */
export function optionName(name: string): string {
  return `${name} (--${flagName(name)})`;
}

export function refuseOption(name: string, wanted: string, value: unknown): never {
  throw new UsageError(`${optionName(name)} must be ${wanted}, not ${describe(value)}.`);
}
