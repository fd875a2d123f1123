import type { VNode } from 'preact';
import { DAY_MS } from '../../../base/duration.ts';
import type { Calendar, NodePage, RunDetail, StateCounts } from '../../api/types.ts';
import { useApi } from '../client.ts';
import { nominal, number, utcDay } from '../format.ts';
import { Absent, Empty, Section } from '../parts.tsx';
import { type Query, here, runLink, runPath, withQuery } from '../route.ts';
import { Pager } from '../search.tsx';
import { CountBar, StateIcon, countsText, statesOf, totalOf } from '../state.tsx';
import { NodeRows } from './node-list.tsx';

const WEEKDAYS = ['Mon', 'Tue', 'Wed', 'Thu', 'Fri', 'Sat', 'Sun'];
const WAITING_SHOWN = 5;

/** The day itself if the text names one, as `2021-03-04` does. */
function validDay(text: string | undefined): string | undefined {
  return text !== undefined && /^\d{4}-\d\d-\d\d$/.test(text) && Number.isFinite(Date.parse(text)) ? text : undefined;
}

function monthStart(day: string, offset = 0): Date {
  const date = new Date(day);
  return new Date(Date.UTC(date.getUTCFullYear(), date.getUTCMonth() + offset));
}

function Day({ day, counts, isChosen }: { day: string; counts: StateCounts | undefined; isChosen: boolean }): VNode {
  const date = <span class={day === utcDay(Date.now()) ? 'date today' : 'date'}>{Number(day.slice(8))}</span>;
  if (!counts) return <div class="day">{date}</div>;
  const [state, total] = [statesOf(counts)[0]!, totalOf(counts)];
  return (
    <a
      class="day"
      data-item="day"
      data-state={state}
      aria-current={isChosen}
      aria-label={`${day}: ${countsText(counts)}`}
      href={here({ day, node: '', page: '' })}
    >
      {date}
      <span class="day-state">
        <StateIcon state={state} />
        <span class="clip">{total === 1 ? state : `${number(counts[state]!)} ${state}`}</span>
      </span>
      {total > 1 && <CountBar counts={counts} />}
    </a>
  );
}

function Month({ calendar: { days, nextTime }, chosen }: { calendar: Calendar; chosen: string }): VNode {
  const [first, next] = [monthStart(chosen), monthStart(chosen, 1)];
  const counts = new Map(days.map(({ day, counts: ofDay }) => [day, ofDay]));
  const lead = (first.getUTCDay() + 6) % 7;
  const length = (next.getTime() - first.getTime()) / DAY_MS;
  const steps = [
    ['[', 'Earlier month', '‹', days.findLast(({ day }) => day < utcDay(first.getTime()))],
    [']', 'Later month', '›', days.find(({ day }) => day >= utcDay(next.getTime()))],
  ] as const;
  return (
    <div class="card padded">
      <div class="toolbar">
        <h2>{first.toLocaleDateString('en', { month: 'long', year: 'numeric', timeZone: 'UTC' })}</h2>
        <span class="muted small">{nextTime === null ? 'Days in UTC' : `Next: ${nominal(nextTime)}`}</span>
        <div class="buttons push">
          {steps.map(([key, label, sign, target]) => (
            <button
              key={key}
              data-key={key}
              aria-label={label}
              disabled={!target}
              onClick={() => (location.hash = here({ day: target!.day, node: '', page: '' }))}
            >
              {sign}
            </button>
          ))}
        </div>
      </div>
      <div class="month">
        {WEEKDAYS.map((name) => (
          <span key={name} class="weekday">
            {name}
          </span>
        ))}
        {lead > 0 && <span style={{ gridColumn: `span ${lead}` }} />}
        {Array.from({ length }, (_, index) => utcDay(first.getTime() + index * DAY_MS)).map((day) => (
          <Day key={day} day={day} counts={counts.get(day)} isChosen={day === chosen} />
        ))}
      </div>
    </div>
  );
}

function Waiting({ run, query, exceptDay }: { run: RunDetail; query: Query; exceptDay: number }): VNode | null {
  const { data } = useApi<NodePage>(`${runPath(run.id)}/nodes?state=waiting&limit=${WAITING_SHOWN}`);
  const nodes = data?.nodes.filter(({ scheduledAt }) => scheduledAt! < exceptDay || scheduledAt! >= exceptDay + DAY_MS);
  if (!nodes?.length) return null;
  const all = (
    <a href={runLink(run.id, { view: 'list', state: 'waiting' })}>all {number(run.nodeCounts.waiting ?? 0)}</a>
  );
  return (
    <Section title="Waiting on other days" note={all}>
      <div class="card">
        <NodeRows nodes={nodes} chosen={query.node} />
      </div>
    </Section>
  );
}

function Agenda({ run, query, day }: { run: RunDetail; query: Query; day: string }): VNode {
  const from = Date.parse(day);
  const path = withQuery(`${runPath(run.id)}/nodes`, { from, to: from + DAY_MS, after: query.page });
  const { data, error } = useApi<NodePage>(path);
  return (
    <div>
      <Section title={new Date(from).toLocaleDateString('en-GB', { dateStyle: 'full', timeZone: 'UTC' })}>
        <div class="card agenda">
          {data ? <NodeRows nodes={data.nodes} chosen={query.node} /> : <Absent error={error} />}
          {data?.nodes.length === 0 && <p class="loading">No action on this day. Choose a coloured one.</p>}
        </div>
        {data && <Pager page={query.page} next={data.next} />}
      </Section>
      <Waiting run={run} query={query} exceptDay={from} />
    </div>
  );
}

export function CalendarView({ run, query }: { run: RunDetail; query: Query }): VNode {
  const { data: calendar, error } = useApi<Calendar>(`${runPath(run.id)}/calendar`);
  if (!calendar) return <Absent error={error} />;
  const { days } = calendar;
  if (days.length === 0) {
    return (
      <Empty title="No action is due yet">
        <p>Each appears here when its time comes.</p>
        <a href={runLink(run.id, { view: 'log' })}>The log says when that is</a>
      </Empty>
    );
  }
  const day = validDay(query.day) ?? (days.find(({ counts }) => counts.running ?? counts.waiting) ?? days.at(-1)!).day;
  return (
    <div class="calendar">
      <Month calendar={calendar} chosen={day} />
      <Agenda run={run} query={query} day={day} />
    </div>
  );
}
