import { expect, test } from 'vitest';
import { CLI } from '../support/sandbox.ts';
import { action, app, gate, note, sh, until, workflow } from './support.ts';

const CALL = '<sub-workflow><app-path>/child</app-path><propagate-configuration/></sub-workflow>';
const nested = () =>
  app({
    'fs/app/workflow.xml': workflow([
      action('one', sh('echo one >> "$W/log"; echo word=kept', '<capture-output/>'), 'call'),
      action('call', CALL, 'last'),
      action('last', note("${wf:actionData('one').word}")),
    ]),
    'fs/child/workflow.xml': workflow([
      action('two', note('two'), 'slow'),
      action('slow', gate('slow'), 'three'),
      action('three', note('three')),
    ]),
  });

test('the store holds the graph, the attempts and the logs', async () => {
  const box = app({ 'fs/app/workflow.xml': workflow([action('a', sh("echo hello ${wf:conf('db.password')}"))]) });
  const { stdout } = await box.run('workflow run', '-D', 'db.password=hunter2');
  expect(box.record()).toMatchObject({
    id: stdout.trim(),
    kind: 'workflow',
    name: 'demo',
    state: 'succeeded',
    params: { 'db.password': '***' },
  });
  expect(box.nodes().map(({ name, kind, state, attempts }) => [name, kind, state, attempts])).toEqual([
    ['start', 'start', 'succeeded', 0],
    ['a', 'shell', 'succeeded', 1],
    ['fail', 'kill', 'skipped', 0],
    ['end', 'end', 'succeeded', 0],
  ]);
  expect(
    box.inStore((store) =>
      store
        .nodes(box.record())
        .edges()
        .map(({ label }) => label),
    ),
  ).toEqual([null, 'error', 'ok']);
  expect(box.nodes()[1]!.params).toMatchObject({ exec: 'sh', argument: ['-c', 'echo hello ***'] });
  expect((await box.mr(['history'])).stdout).toContain('demo');
  expect((await box.mr(['status', 'last'])).stdout).toContain('succeeded (OK)');
  expect((await box.mr(['logs', 'last'])).stdout).toContain('hello ***');
});

test.each(['SIGKILL', 'SIGINT'] as const)('after %s, resume runs no finished action twice', async (signal) => {
  const box = nested();
  const { child, done } = box.launch();
  await box.logged('one', 'two', 'slow');
  child.kill(signal);
  await done;
  expect(box.record().state).toBe('interrupted');
  // The job keeps the definition that it was submitted with.
  box.write('fs/app/workflow.xml', 'gone');
  box.write('go-slow', '');
  expect((await box.mr(['resume', '1'])).status).toBe(0);
  expect(box.log()).toEqual(['one', 'two', 'slow', 'slow', 'three', 'kept']);
  expect(box.list('../tmp')).toEqual([]);
  expect(await box.mr(['resume', '1'])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining('already ended SUCCEEDED'),
  });
});

test('suspend holds back the next action, in a sub-workflow too, until resume', async () => {
  const box = nested();
  const { done } = box.launch();
  await box.logged('one', 'two', 'slow');
  expect((await box.mr(['suspend', '1'])).stderr).toContain('is suspended');
  await until(() => expect(box.record('2').state).toBe('suspended'));
  box.write('go-slow', '');
  await until(() => expect(box.nodes('2')[2]!.state).toBe('succeeded'));
  expect((await box.mr(['status', '1'])).stdout).toContain('suspended');
  expect(box.log()).toEqual(['one', 'two', 'slow']);
  expect((await box.mr(['resume', '1'])).status).toBe(0);
  expect((await done).status).toBe(0);
  expect(box.log()).toEqual(['one', 'two', 'slow', 'three', 'kept']);
});

test.each([true, false])('kill ends a job and its child (process alive: %s)', async (isAlive) => {
  const box = nested();
  const { child, done } = box.launch();
  await box.logged('one', 'two', 'slow');
  if (!isAlive) {
    child.kill('SIGKILL');
    await done;
  }
  expect((await box.mr(['kill', '1'])).status).toBe(0);
  expect((await done).status).toBe(isAlive ? 1 : null);
  expect([box.record('1').status, box.record('2').status, box.nodes('2')[2]!.state]).toEqual([
    'KILLED',
    'KILLED',
    'killed',
  ]);
});

test('a job that is running cannot be rerun, and resume leaves it to its process', async () => {
  const box = nested();
  box.launch();
  await box.logged('one', 'two', 'slow');
  expect((await box.mr(['workflow', 'rerun', '1', '--all'])).stderr).toContain('is running');
  expect((await box.start(process.execPath, [CLI, 'resume', '1']).done).stderr).toContain('is running');
  expect(box.log()).toEqual(['one', 'two', 'slow']);
});

test('rerun redoes the failed nodes, those not skipped, or all', async () => {
  const box = app({
    'fs/app/workflow.xml': workflow([action('one', note('one${wf:run()}'), 'call'), action('call', CALL)]),
    'fs/child/workflow.xml': workflow([
      action('two', note('two'), 'check'),
      action('check', sh('echo check >> "$W/log"; ${fixed}')),
    ]),
  });
  const rerun = async (...args: string[]) => {
    box.write('log', '');
    const { status } = await box.mr(['workflow', 'rerun', '1', ...args]);
    return [status, ...box.log()].join(' ').trim();
  };
  expect((await box.run('workflow run', '-D', 'fixed=false')).status).toBe(1);
  expect(await rerun()).toBe('2');
  expect(await rerun('--skip', 'end')).toBe('2');
  expect(await rerun('--failed')).toBe('1 check');
  expect(await rerun('-D', 'oozie.wf.rerun.failnodes=true', '-D', 'fixed=true')).toBe('0 check');
  expect(await rerun('--skip', 'one')).toBe('0 two check');
  expect(await rerun('-D', 'oozie.wf.rerun.skip.nodes=call')).toBe('0 one4');
  box.write('fs/app/workflow.xml', workflow([action('one', note('one'), 'added'), action('added', note('added'))]));
  expect(await rerun('--failed')).toBe('0 added');
  expect(await rerun('--all')).toBe('0 one added');
  expect(await rerun('-D', 'oozie.wf.rerun.failnodes=false')).toBe('0 one added');
  expect(await rerun('-D', 'oozie.wf.rerun.failnodes=true', '--skip', 'one')).toBe('0 added');
  expect(await rerun('--all', '--failed')).toBe('2');
});
