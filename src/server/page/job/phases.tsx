import type { VNode } from 'preact';
import type { JobReport, PhaseFigures } from '../../../report/figures.ts';
import { bytes, duration, number, percent } from '../format.ts';
import { Section } from '../parts.tsx';

const COLUMNS = ['Time', 'Tasks', 'Read', 'Wrote', 'Records out', 'Spills', 'Extra merges'];

interface Row {
  readonly name: string;
  readonly phase?: PhaseFigures['phase'];
  readonly ms: number;
  readonly cells: readonly string[];
}

function cellsOf(figures: PhaseFigures): string[] {
  const { phase, tasks, tasksDone, resumed, inputBytes, bytesDone, outputBytes, outputRecords } = figures;
  const isDone = tasksDone === tasks;
  return [
    `${isDone ? '' : `${number(tasksDone)} of `}${number(tasks)}${resumed > 0 ? ` (${number(resumed)} resumed)` : ''}`,
    isDone ? bytes(inputBytes) : `${percent(bytesDone, inputBytes)} of ${bytes(inputBytes)}`,
    bytes(outputBytes),
    number(outputRecords),
    phase === 'map' ? number(figures.spills) : '',
    phase === 'reduce' ? number(figures.extraMerges) : '',
  ];
}

function rowsOf({ steps, startedMs, endedMs, state }: JobReport): Row[] {
  const all = steps.flatMap(({ phases }) => phases);
  const rows = steps.flatMap(({ step, phases }) =>
    phases.map((figures) => ({
      name: steps.length > 1 ? `Step ${step + 1} ${figures.phase}` : figures.phase,
      phase: figures.phase,
      ms: figures.endedMs - figures.startedMs,
      cells: cellsOf(figures),
    })),
  );
  const before = { name: 'start', ms: all[0]!.startedMs - startedMs, cells: [] };
  const after = { name: 'commit', ms: endedMs - all.at(-1)!.endedMs, cells: [] };
  return [before, ...rows, ...(state === 'succeeded' ? [after] : [])];
}

export function Phases({ report }: { report: JobReport }): VNode {
  const spanMs = Math.max(1, report.endedMs - report.startedMs);
  return (
    <Section title="Time by phase">
      <div class="scrolls phases" tabIndex={0}>
        <table>
          <thead>
            <tr>
              <th scope="col">Phase</th>
              <td class="grow" />
              {COLUMNS.map((name) => (
                <th key={name} scope="col" class="figure">
                  {name}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rowsOf(report).map(({ name, phase, ms, cells }) => (
              <tr key={name}>
                <th scope="row" class="sentence">
                  {name}
                </th>
                <td>
                  <i class="meter" data-phase={phase ?? 'other'} style={{ width: `${(100 * ms) / spanMs}%` }} />
                </td>
                {COLUMNS.map((column, index) => (
                  <td key={column} class="figure">
                    {[duration(ms), ...cells][index]}
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </Section>
  );
}
