import { counted } from '../../base/counted.ts';
import { UsageError, errorMessage } from '../../base/errors.ts';
import { addDays, addHours, datesBetween, hoursBetween, parseDate, parseHour } from '../../workflow/tasks/dates.ts';
import { flagName } from '../../base/options.ts';
import { spelledAs } from '../../workflow/tasks/settings.ts';
import type { Definition, Task, TaskType } from '../../workflow/tasks/task.ts';
import { VALUE } from '../parser.ts';
import type { OptionTable, TaskFlags } from './task-flags.ts';

const group = 'Backfill:';

export const BACKFILL_OPTIONS: OptionTable = {
  from: { ...VALUE, group, describe: 'The first date or hour' },
  to: { ...VALUE, group, describe: 'The end, which is left out' },
  through: { ...VALUE, group, describe: 'The last date or hour, in place of --to' },
  over: { ...VALUE, group, describe: 'The parameter to vary, if there are several' },
  reverse: { type: 'boolean', group, describe: 'Newest first' },
};

function steppedParam({ name, params }: Definition, chosen: string | undefined): string {
  const dated = Object.keys(params).filter((key) => ['date', 'hour'].includes(params[key]!.type));
  if (dated.length === 0) throw new UsageError(`${name} has no date or hour parameter to backfill.`);
  const over = chosen === undefined ? dated.length === 1 && dated[0]! : spelledAs(chosen, dated);
  if (over && dated.includes(over)) return over;
  throw new UsageError(`say which parameter of ${name} to vary, with --over ${dated.join(' or --over ')}.`);
}

function isDate(text: string): boolean {
  try {
    return parseDate(text) !== '' && !/[T ]/i.test(text.trim());
  } catch {
    return false;
  }
}

/** A day stands for its first hour, and as the last of a range for all its hours. */
function hourRange(from: string, end: string, inclusive: boolean): string[] {
  const first = isDate(from) ? `${parseDate(from)}T00` : parseHour(from);
  const to = isDate(end) ? `${addDays(end, Number(inclusive))}T00` : addHours(end, Number(inclusive));
  return hoursBetween(first, to);
}

/** One task for each date or hour of the range. */
export function backfillTasks(type: TaskType, flags: TaskFlags): Task[] {
  const over = steppedParam(type.definition, flags.one('over'));
  const [from, to, through] = ['from', 'to', 'through'].map((option) => flags.one(option));
  const end = to ?? through;
  if (from === undefined || end === undefined || (to !== undefined && through !== undefined)) {
    throw new UsageError('a backfill needs --from, and either --to, which is left out, or --through.');
  }
  if (flags.given[over] !== undefined) throw new UsageError(`the range sets --${flagName(over)}, so leave that out.`);
  const unit = type.definition.params[over]!.type;
  let steps: string[];
  try {
    const inclusive = through !== undefined;
    steps = unit === 'hour' ? hourRange(from, end, inclusive) : datesBetween(from, addDays(end, Number(inclusive)));
  } catch (error) {
    throw new UsageError(`the range of the backfill: ${errorMessage(error)}.`);
  }
  const note = to === undefined ? '' : ' (--to is left out; --through would include it)';
  if (steps.length === 0) throw new UsageError(`there is no ${unit} from ${from} to ${end}${note}.`);
  if (!flags.isSet('quiet'))
    console.error(`Backfilling ${counted(steps.length, unit)}, ${steps[0]} through ${steps.at(-1)}${note}.`);
  return (flags.isSet('reverse') ? steps.reverse() : steps).map((step) => type({ ...flags.given, [over]: step }));
}
