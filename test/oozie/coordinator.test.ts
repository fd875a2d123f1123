import { expect, test } from 'vitest';
import { formatMinute } from '../../src/workflow/triggers/calendar.ts';
import { CLI } from '../support/sandbox.ts';
import { IS_SOAK } from '../support/soak.ts';
import {
  DAILY,
  DAY,
  action,
  app,
  configuration,
  coordinator,
  dataset,
  gate,
  note,
  sh,
  until,
  workflow,
} from './support.ts';

const daily = (name: string) => dataset(name, DAILY, '2021-01-01T00:00Z', `/${name}/\${DAY}`);
const input = (name: string, inner = '<instance>${coord:current(0)}</instance>', from = name) =>
  `<data-in name="${name}" dataset="${from}">${inner}</data-in>`;
const NEEDS_RAW = `<datasets>${daily('raw')}</datasets><input-events>${input('raw')}</input-events>`;
const flags = (...paths: string[]) => Object.fromEntries(paths.map((path) => [`fs/${path}/_SUCCESS`, '']));

const job = (options: Parameters<typeof coordinator>[0], body = note('${day}'), files = {}) =>
  app({
    'fs/app/coordinator.xml': coordinator(options),
    'fs/app/workflow.xml': workflow([action('a', body)]),
    ...files,
  });

test.each([
  ['LIFO', '2021-01-04T00:00Z', ['03', '02', '01']],
  ['LAST_ONLY', '2021-01-03T12:00Z', ['03']],
  ['LAST_ONLY', '2021-01-04T00:00Z', []],
  ['NONE', '2021-01-03T12:00Z', []],
])('execution %s until %s', async (order, end, expected) => {
  const box = job({ end, controls: `<execution>${order}</execution>` });
  expect((await box.run('coordinator run')).status).toBe(0);
  expect(box.log()).toEqual(expected);
});

test('concurrency bounds the workflows that run at once', async () => {
  const box = job({ controls: '<concurrency>2</concurrency>' }, gate('${day}'));
  const { done } = box.launch('coordinator run');
  await until(() => expect(box.log().sort()).toEqual(['01', '02']));
  expect(box.statuses()).toEqual(['RUNNING', 'RUNNING', 'READY']);
  box.write('go-02', '');
  await until(() => expect(box.statuses()).toEqual(['RUNNING', 'SUCCEEDED', 'RUNNING']));
  for (const day of ['01', '03']) box.write(`go-${day}`, '');
  expect((await done).status).toBe(0);
});

test('a waiting action shows what it lacks, holds back no other, and counts against the throttle', async () => {
  const box = job(
    { end: '2021-01-06T00:00Z', controls: '<throttle>2</throttle>', body: NEEDS_RAW },
    undefined,
    flags('raw/02', 'raw/04'),
  );
  const { done } = box.launch('coordinator run');
  await until(() => expect(box.statuses()).toEqual(['WAITING', 'SUCCEEDED', 'WAITING']));
  expect(box.nodes()[0]).toMatchObject({
    state: 'waiting',
    scheduledAt: Date.UTC(2021, 0, 1),
    reason: 'lacks /raw/01/_SUCCESS',
    data: { missing: ['/raw/01/_SUCCESS'] },
  });
  box.write('fs/raw/03/_SUCCESS', '');
  await until(() => expect(box.statuses()).toEqual(['WAITING', 'SUCCEEDED', 'SUCCEEDED', 'SUCCEEDED', 'WAITING']));
  await box.mr(['kill', '1']);
  expect((await done).status).toBe(1);
  expect(box.statuses()).toEqual(['KILLED', 'SUCCEEDED', 'SUCCEEDED', 'SUCCEEDED', 'KILLED']);
});

test('an action does not start before its nominal time', async () => {
  const hoursOn = (hours: number) => formatMinute(Date.now() + hours * 3_600_000);
  const box = job({ frequency: '120', start: hoursOn(-1), end: hoursOn(2) }, note('ran'));
  const { child, done } = box.launch('coordinator run');
  await until(() => expect(box.statuses()).toEqual(['SUCCEEDED']));
  child.kill('SIGINT');
  expect(await done).toMatchObject({
    status: 130,
    stderr: expect.stringMatching(/next action is due at[^]*mr resume/),
  });
  expect(box.log()).toEqual(['ran']);
});

test('after kill -9, resume misses no nominal time and repeats no finished action', async () => {
  const box = job({ end: '2021-01-06T00:00Z', controls: '<throttle>1</throttle>', body: NEEDS_RAW }, gate('${day}'), {
    ...flags('raw/01', 'raw/02'),
    'go-01': '',
  });
  const { child, done } = box.launch('coordinator run');
  await box.logged('01', '02');
  child.kill('SIGKILL');
  await done;
  for (const day of ['02', '03', '04', '05'])
    for (const file of [`go-${day}`, `fs/raw/${day}/_SUCCESS`]) box.write(file, '');
  expect((await box.mr(['resume', '1'])).status).toBe(0);
  expect(box.log()).toEqual(['01', '02', '02', '03', '04', '05']);
  expect(box.inStore((store) => store.runs.list({ kind: 'workflow' }))).toHaveLength(5);
});

test('resume misses no time that daylight saving has put before its predecessor', async () => {
  const times = { frequency: '0,30 10 * * MON', start: '2021-10-30T00:00Z', end: '2021-11-02T00:00Z' };
  const box = job({ ...times, zone: 'Europe/Paris', controls: '<throttle>1</throttle>', body: NEEDS_RAW }, '<fs/>');
  const { child, done } = box.launch('coordinator run');
  await until(() => expect(box.statuses()).toEqual(['WAITING']));
  child.kill('SIGKILL');
  await done;
  box.write('fs/raw/01/_SUCCESS', '');
  expect((await box.mr(['resume', '1'])).status).toBe(0);
  expect(box.nodes().map(({ scheduledAt }) => formatMinute(scheduledAt!).slice(11))).toEqual(['11:00Z', '10:30Z']);
});

test.runIf(IS_SOAK)('killed again and again in mid-backfill, it ends with one workflow for each time', async () => {
  const box = job({ frequency: '10', controls: '<concurrency>3</concurrency>' }, '<fs/>');
  const succeeded = () => box.statuses().filter((status) => status === 'SUCCEEDED').length;
  let process_ = box.launch('coordinator run');
  for (const goal of [20, 100, 200]) {
    await until(() => expect(succeeded()).toBeGreaterThan(goal));
    process_.child.kill('SIGKILL');
    await process_.done;
    process_ = box.start(process.execPath, [CLI, 'resume', '1']);
  }
  await process_.done;
  expect([box.record().status, succeeded()]).toEqual(['SUCCEEDED', 432]);
  expect(new Set(box.nodes().map(({ scheduledAt }) => scheduledAt)).size).toBe(432);
  expect(box.inStore((store) => store.runs.list({ kind: 'workflow' }))).toHaveLength(432);
});

const ONE_DAY = {
  start: '2021-01-03T00:00Z',
  controls: '<timeout>0</timeout>',
  properties: { got: "${coord:dataIn('in')}" },
};
const range = (from: string, to: string) =>
  `<start-instance>\${coord:${from}}</start-instance><end-instance>\${coord:${to}}</end-instance>`;

test.each([
  [range('future(0, 5)', 'future(1, 5)'), ['/raw/04,/raw/08']],
  [range('future(0, 4)', 'future(1, 4)'), []],
])('%s', async (inner, expected) => {
  const body = `<datasets>${daily('raw')}</datasets><input-events>${input('in', inner, 'raw')}</input-events>`;
  const box = job({ ...ONE_DAY, body }, note('${got}'), flags('raw/02', 'raw/04', 'raw/08'));
  await box.run('coordinator run');
  expect(box.log()).toEqual(expected);
});

test.each([
  ['<or name="in"><data-in dataset="a"/><data-in dataset="c"/></or>', ['/c/03,/c/02']],
  ['<and name="in"><data-in dataset="a"/><data-in dataset="c"/></and>', []],
  ['<and name="in" min="1"><data-in dataset="a"/><data-in dataset="b"/></and>', ['/a/03,/b/02']],
  ['<combine name="in"><data-in dataset="a"/><data-in dataset="c"/></combine>', ['/a/03,/c/02']],
  ['<or name="in"><data-in dataset="a" wait="5"/><data-in dataset="c"/></or>', []],
])('input logic %s', async (logic, expected) => {
  const names = ['a', 'b', 'c'];
  const events = names.map((name) => input(name, range('current(-1)', 'current(0)')));
  const body = `<datasets>${names.map(daily).join('')}</datasets><input-events>${events.join('')}</input-events><input-logic>${logic}</input-logic>`;
  const box = job({ ...ONE_DAY, body }, note('${got}'), flags('a/03', 'b/02', 'c/02', 'c/03'));
  await box.run('coordinator run');
  expect([box.statuses()[0], ...box.log()]).toEqual([expected.length > 0 ? 'SUCCEEDED' : 'TIMEDOUT', ...expected]);
});

test('rerun deletes outputs first, unless told not to, and can redo only what failed', async () => {
  const outputs = ['out', 'kept'].map(
    (name) =>
      `<data-out name="${name}" dataset="${name}" nocleanup="${name === 'kept'}"><instance>\${coord:current(0)}</instance></data-out>`,
  );
  const box = job(
    { body: `<datasets>${daily('out')}${daily('kept')}</datasets><output-events>${outputs.join('')}</output-events>` },
    '',
    {
      ...flags('out/01', 'out/02', 'out/03', 'kept/01'),
      'fs/app/workflow.xml': workflow([
        action('a', note('a${day}'), 'b'),
        action('b', sh('echo b${day} >> "$W/log"; [ ! -e "$W/bad${day}" ]')),
      ]),
      bad02: '',
    },
  );
  const rerun = async (...args: string[]) => {
    box.write('log', '');
    return [(await box.mr(['coordinator', 'rerun', '1', ...args])).status, ...box.log()].join(' ').trim();
  };
  expect((await box.run('coordinator run')).stderr).toContain('DONEWITHERROR');
  expect(await rerun()).toBe('2');
  expect(await rerun('--action', '9')).toBe('1');
  expect(await rerun('--action', '1')).toBe('0 a01 b01');
  expect(await rerun('-date', '2021-01-02::2021-01-03T00:00Z', '-nocleanup')).toBe('1 a02 b02 a03 b03');
  await box.sh('rm bad02');
  expect(await rerun('--failed')).toBe('0 b02');
  expect([box.list('fs/out'), box.list('fs/kept'), box.record().status]).toEqual([['02', '03'], ['01'], 'SUCCEEDED']);
});

test('rerun keeps what latest came to, unless refreshed', async () => {
  const monthly = dataset('m', '${coord:months(1)}', '2021-01-01T00:00Z', '/m/${YEAR}${MONTH}');
  const body = `<datasets>${monthly}</datasets><input-events>${input('in', range('latest(-1)', 'latest(0)'), 'm')}</input-events>`;
  const box = job({ ...ONE_DAY, body }, note('${got}'), flags('m/202101', 'm/202103'));
  await box.run('coordinator run');
  box.write('fs/m/202105/_SUCCESS', '');
  await box.mr(['coordinator', 'rerun', '1', '--action', '1']);
  await box.mr(['coordinator', 'rerun', '1', '--action', '1', '--refresh']);
  expect(box.log()).toEqual(['/m/202103,/m/202101', '/m/202103,/m/202101', '/m/202105,/m/202103']);
});

test('a coordinator that is still running takes up a rerun itself', async () => {
  const box = job({ end: '2021-01-03T00:00Z', body: NEEDS_RAW }, undefined, flags('raw/01'));
  const { done } = box.launch('coordinator run');
  await until(() => expect(box.statuses()).toEqual(['SUCCEEDED', 'WAITING']));
  expect((await box.mr(['coordinator', 'rerun', '1', '--action', '1-2'])).stderr).toContain('is active');
  await box.logged('01', '01');
  box.write('fs/raw/02/_SUCCESS', '');
  expect((await done).status).toBe(0);
});

function bundle(members: Record<string, string>, controls = '') {
  const parts = Object.entries(members).map(([name, attributes]) => {
    const path = name === 'lost' ? '/nowhere' : '/app/coordinator.xml';
    return `<coordinator name="${name}" ${attributes}><app-path>${path}</app-path>${configuration({ who: `${name}\${bundle:conf('x')}` })}</coordinator>`;
  });
  return {
    'fs/app/bundle.xml': `<bundle-app xmlns="uri:oozie:bundle:0.2" name="all">${controls}${parts.join('')}</bundle-app>`,
  };
}
const FIRST_DAY = { end: '2021-01-02T00:00Z', properties: DAY };

test('a bundle sums up its enabled coordinators, and can be rerun', async () => {
  const box = job(FIRST_DAY, sh('echo ${who} >> "$W/log"; [ ! -e "$W/bad-${who}" ]'), {
    ...bundle({ a: '', b: '', lost: 'enabled="false"' }),
    'bad-b': '',
  });
  expect(await box.run('bundle run')).toMatchObject({ status: 1, stderr: expect.stringContaining('DONEWITHERROR') });
  await box.sh('rm bad-b');
  expect((await box.mr(['bundle', 'rerun', '1', '--coordinator', 'b'])).status).toBe(0);
  expect([box.log().sort(), box.record().status]).toEqual([['a', 'b', 'b'], 'SUCCEEDED']);
});

test.each([
  [{ a: '', lost: '' }, 'there is no coordinator at /nowhere'],
  [{ a: 'enabled="false"' }, 'every coordinator of the bundle is disabled'],
])('a bundle of %o starts nothing', async (members, message) => {
  const box = job(FIRST_DAY, undefined, bundle(members));
  expect(await box.run('bundle run')).toMatchObject({ status: 1, stderr: expect.stringContaining(message) });
  expect(box.log()).toEqual([]);
});

test('a bundle waits for its kick-off time, and its coordinators are killed with it', async () => {
  const box = job(
    FIRST_DAY,
    undefined,
    bundle({ a: '' }, '<controls><kick-off-time>2999-01-01T00:00Z</kick-off-time></controls>'),
  );
  const { done } = box.launch('bundle run');
  await until(() => expect(box.nodes()[0]!.reason).toBe('starts at 2999-01-01T00:00Z'));
  await box.mr(['kill', '1']);
  await done;
  expect([box.record('2').state, box.log()]).toEqual(['killed', []]);
});

test('a bundle is resumed with all that is under it', async () => {
  const box = job(FIRST_DAY, gate('${who}'), { ...bundle({ a: '', b: '' }), 'go-a': '' });
  const { child, done } = box.launch('bundle run');
  await until(() => expect([box.statuses()[0], box.log().length]).toEqual(['SUCCEEDED', 2]));
  child.kill('SIGKILL');
  await done;
  box.write('go-b', '');
  expect((await box.mr(['resume', '1'])).status).toBe(0);
  expect(box.log().sort()).toEqual(['a', 'b', 'b']);
});
