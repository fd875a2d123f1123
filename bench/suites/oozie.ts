import fs from 'node:fs';
import path from 'node:path';
import { within } from '../harness/bars.ts';
import { mr, shell } from '../harness/commands.ts';
import type { Command, Contender, Context, Suite } from '../harness/suite.ts';

const START = Date.UTC(2021, 0, 1);
const FIVE_MINUTES_MS = 300_000;
const ACTIONS_IN_A_YEAR = 365 * 288;

const minute = (index: number): string => `${new Date(START + index * FIVE_MINUTES_MS).toISOString().slice(0, 16)}Z`;
const scaled = (count: number, { scale }: Context): number => Math.max(1, Math.round(count * scale));

/** Each action reads the last quarter of an hour and writes one instance. */
function coordinator(actions: number): string {
  const dataset = (name: string): string => `
    <dataset name="${name}" frequency="5" initial-instance="2020-01-01T00:00Z" timezone="Europe/Paris">
      <uri-template>/${name}/\${YEAR}-\${MONTH}-\${DAY}T\${HOUR}:\${MINUTE}Z</uri-template>
    </dataset>`;
  return `<coordinator-app xmlns="uri:oozie:coordinator:0.4" name="bench" frequency="\${coord:minutes(5)}"
      start="${minute(0)}" end="${minute(actions)}" timezone="Europe/Paris">
    <datasets>${dataset('raw')}${dataset('sum')}</datasets>
    <input-events><data-in name="in" dataset="raw">
      <start-instance>\${coord:current(-2)}</start-instance><end-instance>\${coord:current(0)}</end-instance>
    </data-in></input-events>
    <output-events><data-out name="out" dataset="sum"><instance>\${coord:current(0)}</instance></data-out></output-events>
    <action><workflow><app-path>/app</app-path><configuration>
      <property><name>from</name><value>\${coord:dataIn('in')}</value></property>
    </configuration></workflow></action>
  </coordinator-app>`;
}

function expectedPlan(actions: number): string {
  const lines = Array.from({ length: actions }, (_, index) => {
    const inputs = [0, 1, 2].map((back) => `/raw/${minute(index - back)}`);
    return JSON.stringify({
      number: index + 1,
      nominalTime: minute(index),
      inputs: { in: inputs },
      outputs: { out: [`/sum/${minute(index)}`] },
      appPath: '/app',
      configuration: { from: inputs.join(',') },
    });
  });
  return `[\n${lines.join(',\n')}\n]\n`;
}

function workflow(actions: number): string {
  const nodes = Array.from({ length: actions }, (_, index) => {
    const next = index + 1 < actions ? `a${index + 1}` : 'end';
    return `<action name="a${index}"><fs><touchz path="/\${into}/${index}"/></fs><ok to="${next}"/><error to="fail"/></action>`;
  });
  return `<workflow-app xmlns="uri:oozie:workflow:0.5" name="bench"><start to="a0"/>${nodes.join('\n')}
    <kill name="fail"><message>failed</message></kill><end name="end"/></workflow-app>`;
}

function written({ dir }: Context, name: string, text: string): string {
  fs.writeFileSync(path.join(dir, name), text);
  return name;
}

function planning(name: string, actions: number): Contender {
  return {
    name,
    command: (context) =>
      mr('coordinator', 'plan', '--json', written(context, 'c.xml', coordinator(scaled(actions, context)))),
    reference: (context) =>
      shell(
        'cat "$1"',
        written(context, `plan-of-${scaled(actions, context)}`, expectedPlan(scaled(actions, context))),
      ),
  };
}

function running(name: string, actions: number): Contender {
  const command = (context: Context): Command => {
    const file = written(context, 'w.xml', workflow(scaled(actions, context)));
    return shell(
      '"$@" >/dev/null && ls fs/made',
      ...mr('workflow', 'run', file, '--fs-root', 'fs', '-D', 'into=made').argv,
    );
  };
  return {
    name,
    command,
    check: 'lines',
    reference: (context) => shell('seq 0 "$1"', String(scaled(actions, context) - 1)),
  };
}

export default {
  description: 'Oozie applications: time must grow no faster than their size',
  cases: [
    {
      name: 'oozie-plan',
      title: 'Plan a year of five-minute actions (105,120), and a tenth of that',
      contenders: [planning('mr', ACTIONS_IN_A_YEAR), planning('mr-tenth', ACTIONS_IN_A_YEAR / 10)],
      bars: [within('mr', 'mr-tenth', 12)],
    },
    {
      name: 'oozie-workflow',
      title: 'Run a chain of 1,000 fs actions, a tenth of that, and ten times as many',
      contenders: [running('mr', 1000), running('mr-tenth', 100), running('mr-tenfold', 10_000)],
      bars: [within('mr', 'mr-tenth', 12), within('mr-tenfold', 'mr', 12)],
    },
  ],
} satisfies Suite;
