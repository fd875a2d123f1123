import { expect, vi } from 'vitest';
import { RunStore } from '../../src/workflow/store/store.ts';
import { CLI, sandbox } from '../support/sandbox.ts';

export const FAIL =
  '<kill name="fail"><message>at [${wf:lastErrorNode()}] code [${wf:errorCode(wf:lastErrorNode())}] ${wf:errorMessage(wf:lastErrorNode())}</message></kill>';

/** One node a line, from line 3. The first is where it starts. */
export function workflow(nodes: string[], head = '') {
  const first = /name=.([\w-]+)/.exec(nodes[0]!)![1];
  return [
    `<workflow-app xmlns="uri:oozie:workflow:0.5" name="demo">${head}`,
    `<start to="${first}"/>`,
    ...nodes,
    FAIL,
    '<end name="end"/>',
    '</workflow-app>',
  ].join('\n');
}

export const action = (name: string, body: string, ok = 'end', error = 'fail', attributes = '') =>
  `<action name="${name}" ${attributes}>${body}<ok to="${ok}"/><error to="${error}"/></action>`;

export const report = (message: string) => `<kill name="report"><message>${message}</message></kill>`;

export const shell = (inner: string) => `<shell xmlns="uri:oozie:shell-action:0.3">${inner}</shell>`;

/** Runs a line of sh, in which $W is the test's directory. */
export const sh = (script: string, more = '') =>
  shell(
    `<exec>sh</exec><argument>-c</argument><argument><![CDATA[${script}]]></argument><env-var>W=\${dir}</env-var>${more}`,
  );

/** Notes that it began, and then holds until the test creates `go-NAME`. */
export const gate = (name: string) =>
  sh(`echo ${name} >> "$W/log"; while [ -d "$W" ] && [ ! -e "$W/go-${name}" ]; do sleep 0.05; done`);

export const note = (text: string) => sh(`echo ${text} >> "$W/log"`);

export const configuration = (properties: Record<string, string>) =>
  `<configuration>${Object.entries(properties)
    .map(([name, value]) => `<property><name>${name}</name><value>${value}</value></property>`)
    .join('')}</configuration>`;

export const dataset = (name: string, frequency: string, first: string, path: string, zone = 'UTC') =>
  `<dataset name="${name}" frequency="${frequency}" initial-instance="${first}" timezone="${zone}"><uri-template>${path}</uri-template></dataset>`;

export const DAILY = '${coord:days(1)}';
export const DAY = { day: "${coord:formatTime(coord:nominalTime(), 'dd')}" };

export function coordinator({
  frequency = DAILY,
  start = '2021-01-01T00:00Z',
  end = '2021-01-04T00:00Z',
  zone = 'UTC',
  controls = '',
  body = '',
  properties = DAY as Record<string, string>,
} = {}) {
  return [
    `<coordinator-app xmlns="uri:oozie:coordinator:0.5" name="daily" frequency="${frequency}" start="${start}" end="${end}" timezone="${zone}">`,
    `<controls>${controls}</controls>`,
    body,
    `<action><workflow><app-path>/app</app-path>${configuration(properties)}</workflow></action>`,
    '</coordinator-app>',
  ].join('\n');
}

export const until = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 50 });

/** A sandbox whose `fs/app` is the application of every kind of job. */
export function app(files: Record<string, string | Buffer>) {
  const box = sandbox(files);
  const paths = ['wf', 'coord', 'bundle'].map((kind) => `oozie.${kind}.application.path=\${nameNode}/app`);
  if (!box.exists('job.properties')) {
    box.write('job.properties', ['nameNode=hdfs://nn:8020', `dir=${box.dir}`, ...paths].join('\n'));
  }
  const words = (command: string, more: string[]) => [
    ...command.split(' '),
    '--config',
    'job.properties',
    '--fs-root',
    'fs',
    ...more,
  ];
  const inStore = <T>(read: (store: RunStore) => T) => {
    const store = new RunStore(box.home);
    try {
      return read(store);
    } finally {
      store.close();
    }
  };
  const log = () => (box.exists('log') ? box.read('log').trim().split('\n') : []);
  return {
    ...box,
    log,
    inStore,
    run: (command = 'workflow run', ...more: string[]) => box.mr(words(command, more)),
    launch: (command = 'workflow run', ...more: string[]) =>
      box.start(process.execPath, [CLI, ...words(command, more)]),
    record: (id = '1') => inStore((store) => store.runs.find(id)),
    nodes: (id = '1') => inStore((store) => store.nodes(store.runs.find(id)).list()),
    statuses: (id = '1') =>
      inStore((store) =>
        store
          .nodes(store.runs.find(id))
          .list()
          .map(({ status }) => status),
      ),
    logged: (...lines: string[]) => until(() => expect(log()).toEqual(lines)),
  };
}

/** Runs a workflow of one action. */
export async function runOne(body: string, files: Record<string, string> = {}, ...args: string[]) {
  const box = app({ 'fs/app/workflow.xml': workflow([action('a', body)]), ...files });
  return { ...box, ...(await box.run('workflow run', ...args)) };
}
