import { expect, test } from 'vitest';
import { schedule } from 'mr-engine/workflow';
import { CLI } from '../support/sandbox.ts';
import { app, until } from './support.ts';

function times(spec: object, now = 0) {
  return [...schedule({ task: () => null, ...spec } as never).times(now)].map((time) =>
    new Date(time).toISOString().slice(5, 16),
  );
}

const SPRING = { timezone: 'America/New_York', start: '2021-03-13T06:00', end: '2021-03-15T07:00' };
const AUTUMN = { timezone: 'America/New_York', start: '2021-11-06', end: '2021-11-09' };

test.each([
  [{ every: '1d', ...SPRING }, ['03-13T11:00', '03-14T10:00', '03-15T10:00']],
  [{ every: '24h', ...SPRING }, ['03-13T11:00', '03-14T11:00']],
  [{ every: 'month', start: '2021-01-31', end: '2021-04-01' }, ['01-31T00:00', '02-28T00:00', '03-31T00:00']],
  [{ cron: '0 6 * * *', ...SPRING }, ['03-13T11:00', '03-14T10:00', '03-15T10:00']],
  // Unix numbering: 0 is Sunday and 1 Monday.
  [{ cron: '0 6 * * 0,1', ...SPRING }, ['03-14T10:00', '03-15T10:00']],
  [{ cron: '30 2 * * *', ...SPRING }, ['03-14T07:00', '03-15T06:30']],
  [{ cron: '30 1 * * *', ...AUTUMN }, ['11-06T05:30', '11-07T05:30', '11-08T06:30']],
  [{ cron: '@daily', timezone: 'GMT+05:30', start: '2021-01-01T00:00Z', end: '2021-01-02T00:00Z' }, ['01-01T18:30']],
  [{ cron: '0 0 * * *', start: '2021-01-01', end: '2021-01-02' }, ['01-01T00:00']],
])('%o', (spec, expected) => expect(times(spec)).toEqual(expected));

test('without a start it begins at the next round time', () => {
  const now = Date.parse('2021-01-01T10:07Z');
  expect(times({ every: '15m', end: '2021-01-01T10:31' }, now)).toEqual(['01-01T10:15', '01-01T10:30']);
  expect(times({ every: '1d', timezone: 'Europe/Paris', end: '2021-01-03' }, now)).toEqual(['01-01T23:00']);
});

test.each([
  [{}, 'either "every" or "cron"'],
  [{ every: '1M' }, 'is not a period'],
  [{ cron: '0 0 30 2 *' }, 'matches no day'],
  [{ cron: '0 0 0 * * *' }, 'not five cron fields'],
  [{ cron: '61 * * * *' }, 'not valid cron'],
  [{ every: '1d', timeZone: 'UTC' }, 'Did you mean "timezone"'],
  [{ every: '1d', timezone: 'Paris' }, 'no time zone "Paris"'],
  [{ every: '1d', start: '03/04/2021' }, 'is not a time'],
  [{ every: '1d', task: undefined }, '"task" must be a function'],
])('%o is refused', (spec, message) => expect(() => times(spec)).toThrow(message));

const pipeline = (spec: string) => ({
  'daily.ts': `
    import fs from 'node:fs';
    import { external, file, param, schedule, task } from 'mr-engine/workflow';
    const params = { date: param.date() };
    const Logs = external({ name: 'Logs', params, output: ({ date }) => file('in/' + date) });
    const Report = task({
      name: 'Report',
      params,
      output: ({ date }) => file('out/' + date),
      async run({ params: { date }, output }) {
        fs.appendFileSync('log', date + '\\n');
        if (fs.existsSync('bad/' + date)) throw new Error('bad day');
        while (fs.existsSync('hold/' + date)) await new Promise((resolve) => setTimeout(resolve, 20));
        await output.write('done');
      },
    });
    export default schedule({ every: '1d', timezone: 'Asia/Tokyo', start: '2021-01-01', end: '2021-01-04', ${spec} });`,
});

test('tasks run as their data arrives, and after kill -9 nothing is missed or repeated', async () => {
  const box = app({
    ...pipeline('waitFor: ({ date }) => [Logs({ date }), file("ready")], task: ({ date }) => Report({ date })'),
    ready: '',
    'in/2021-01-02': '',
    'hold/2021-01-01': '',
  });
  const { child, done } = box.start(process.execPath, [CLI, 'schedule', 'run', 'daily.ts']);
  await until(() => expect(box.statuses()).toEqual(['WAITING', 'SUCCEEDED', 'WAITING']));
  expect(box.nodes()[0]).toMatchObject({
    scheduledAt: Date.parse('2020-12-31T15:00Z'),
    data: { missing: [box.at('in/2021-01-01')] },
  });
  box.write('in/2021-01-01', '');
  await box.logged('2021-01-02', '2021-01-01');
  child.kill('SIGKILL');
  await done;

  const resumed = await box.sh('rm -r hold; touch in/2021-01-03; cd /; mr resume 1');
  expect(resumed.status, resumed.stderr).toBe(0);
  expect(box.log()).toEqual(['2021-01-02', '2021-01-01', '2021-01-01', '2021-01-03']);
  expect(box.list('out')).toHaveLength(3);
  expect(box.record(box.nodes()[2]!.childRunId!)).toMatchObject({
    kind: 'task',
    parentId: box.record().id,
    parentNode: '3',
  });
});

test('a failure or a timeout leaves the other times to run', async () => {
  const box = app({
    ...pipeline('waitFor: Logs, task: Report, timeout: 0'),
    'in/2021-01-02': '',
    'in/2021-01-03': '',
    'bad/2021-01-02': '',
  });
  expect(await box.mr(['schedule', 'run', 'daily.ts'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('bad day'),
  });
  expect(box.statuses()).toEqual(['TIMEDOUT', 'FAILED', 'SUCCEEDED']);
});

test('times that lie ahead come one by one, until the schedule is killed', async () => {
  const box = app({
    'tick.ts': `
      import fs from 'node:fs';
      import { param, schedule, task } from 'mr-engine/workflow';
      const Note = task({ name: 'Note', params: { due: param.int() }, run: ({ params }) => fs.appendFileSync('log', (Date.now() >= params.due) + '\\n') });
      export const ticking = schedule({ every: '1s', task: ({ time }) => Note({ due: +time }) });`,
  });
  const { done } = box.start(process.execPath, [CLI, 'schedule', 'run', 'tick.ts']);
  await until(() => expect(box.log().slice(0, 2)).toEqual(['true', 'true']));
  await box.mr(['kill', '1']);
  expect((await done).stderr).toMatch(/schedule ticking \(run \S+\) KILLED/);
});
