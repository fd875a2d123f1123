import type { VNode } from 'preact';
import { counted } from '../../../base/counted.ts';
import type { ShuffleFigures } from '../../../report/figures.ts';
import { bytes, number } from '../format.ts';
import { Section } from '../parts.tsx';

interface Bar {
  readonly label: string;
  readonly value: number;
  readonly cells: readonly string[];
}

function Bars({ bars, heads, phase }: { bars: readonly Bar[]; heads: readonly string[]; phase: string }): VNode {
  const most = Math.max(1, ...bars.map(({ value }) => value));
  return (
    <div class="scrolls bars" tabIndex={0}>
      <table>
        <thead>
          <tr>
            <th scope="col">{heads[0]}</th>
            <td class="grow" />
            {heads.slice(1).map((head) => (
              <th key={head} scope="col" class="figure">
                {head}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {bars.map(({ label, value, cells }, index) => (
            <tr key={index}>
              <th scope="row" title={label}>
                {label === '' ? <em class="muted">empty</em> : <code class="clip">{label}</code>}
              </th>
              <td>
                <i class="meter" data-phase={phase} style={{ width: `${(100 * value) / most}%` }} />
              </td>
              {cells.map((cell, column) => (
                <td key={column} class="figure">
                  {cell}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

export function Shuffle({ shuffle, prefix }: { shuffle: ShuffleFigures; prefix: string }): VNode {
  const { partitions, partitionCount, heaviestKeys, combines } = shuffle;
  const sizes = partitions.map(({ task, records, keys, bytes: size }) => ({
    label: task.replace(/^step\d+-/, ''),
    value: records,
    cells: [number(records), number(keys), bytes(size)],
  }));
  const keys = heaviestKeys.map(({ key, records, uncounted }) => ({
    label: key,
    value: records,
    cells: [`${uncounted > 0 ? '≥ ' : ''}${number(records)}`],
  }));
  const some = partitionCount > partitions.length ? `the largest of ${number(partitionCount)}, with ` : '';
  return (
    <div class="pair">
      <div class="card padded">
        <Section
          title={`${prefix}Partitions`}
          note={`${some}${counted(shuffle.records, 'record')}${combines ? ' after combining' : ''}`}
        >
          <Bars bars={sizes} heads={['Task', 'Records', 'Keys', 'Size']} phase="reduce" />
        </Section>
      </div>
      <div class="card padded">
        <Section
          title={`${prefix}Heaviest keys`}
          note={`of ${number(shuffle.keys)}${combines ? ', before combining' : ''}`}
        >
          {shuffle.keys > 1 && shuffle.keys === shuffle.records && heaviestKeys[0]?.records === 1 ? (
            <p class="muted">No key stands out: each has one record.</p>
          ) : (
            <Bars bars={keys} heads={['Key', 'Records']} phase="map" />
          )}
        </Section>
      </div>
    </div>
  );
}
