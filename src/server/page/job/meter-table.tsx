import type { JSX, VNode } from 'preact';

export interface MeterRow {
  /** The attributes and content of its first cell. */
  readonly head: JSX.IntrinsicElements['th'];
  readonly phase: string;
  readonly value: number;
  readonly cells: readonly string[];
}

interface MeterTableProps {
  readonly heads: readonly string[];
  readonly rows: readonly MeterRow[];
  /** The value whose bar takes the whole width. */
  readonly full: number;
  readonly kind: 'phases' | 'bars';
}

/** Each row has a name, a bar and figures. */
export function MeterTable({ heads: [first, ...columns], rows, full, kind }: MeterTableProps): VNode {
  return (
    <div class={`scrolls ${kind}`} tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">{first}</th>
            <td class="grow" />
            {columns.map((name) => (
              <th key={name} scope="col" class="figure">
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map(({ head, phase, value, cells }, index) => (
            <tr key={index}>
              <th scope="row" {...head} />
              <td>
                <i class="meter" data-phase={phase} style={{ width: `${(100 * value) / full}%` }} />
              </td>
              {columns.map((name, column) => (
                <td key={name} class="figure">
                  {cells[column]}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}
