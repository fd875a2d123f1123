import { onTestFinished } from 'vitest';
import { app, until } from '../oozie/support.ts';
import { CLI } from '../support/sandbox.ts';

type Box = ReturnType<typeof app>;

/** `mr serve` on a free port of a sandbox. */
export async function serve(box: Box, ...args: string[]) {
  const { child, done } = box.start(process.execPath, [CLI, 'serve', '--port', '0', ...args]);
  const link = await new Promise<string>((resolve, reject) => {
    child.stdout.once('data', (chunk) => resolve(String(chunk).trim()));
    void done.then(({ stderr }) => reject(new Error(stderr)));
  });
  const [url, token] = link.split('/#token=') as [string, string];
  // Runs outlive a killed server, so those of this sandbox are ended by their process ids.
  onTestFinished(async () => {
    child.kill('SIGKILL');
    await done;
    const pids = () => box.inStore((store) => store.runs.list().flatMap(({ pid }) => pid ?? []));
    await until(() => {
      const left = new Set(pids());
      for (const pid of left) process.kill(pid, 'SIGKILL');
      if (left.size > 0) throw new Error('a run is still alive');
    });
  });
  const call = async (path: string, init: RequestInit = {}) => {
    const response = await fetch(`${url}/api${path}`, { ...init, headers: { authorization: `Bearer ${token}` } });
    // oxlint-disable-next-line typescript/no-explicit-any
    return { status: response.status, body: (await response.json()) as any };
  };
  const get = async (path: string) => (await call(path)).body;
  return {
    child,
    done,
    link,
    url,
    token,
    call,
    get,
    post: (path: string, body: unknown = {}) => call(path, { method: 'POST', body: JSON.stringify(body) }),
    reaches: (id: string, state: string) =>
      until(async () => {
        const run = await get(`/runs/${id}`);
        if (run.state !== state) throw new Error(`run ${id} is ${run.state}, not ${state}: ${run.error}`);
        return run;
      }),
  };
}

export const MARKUP = '<img src=x onerror="window.hacked=1"><script>window.hacked=1</script>';

/** Extract holds until `go` exists, and Load fails until `mended` does. */
export const PIPELINE = `
  import fs from 'node:fs';
  import { file, param, task } from 'mr-engine/workflow';
  const Extract = task({
    name: 'Extract',
    output: () => file('raw.txt'),
    async run({ output, log }) {
      log('extracting');
      while (!fs.existsSync('go')) await new Promise((resolve) => setTimeout(resolve, 20));
      await output.write('raw');
    },
  });
  export const Load = task({
    name: 'Load',
    params: { note: param.string({ default: 'plain' }) },
    requires: () => Extract(),
    output: () => file('loaded.txt'),
    retries: 1,
    retryDelay: 1,
    async run({ output, log }) {
      log(${JSON.stringify(MARKUP)});
      if (!fs.existsSync('mended')) throw new Error('the <b>table</b> is locked');
      await output.write('loaded');
    },
  });
  const Part = task({ name: 'Part', params: { n: param.int() }, complete: (p) => p.n !== 4321, run() { throw new Error('bad part'); } });
  export const Wide = task({
    name: 'Wide',
    requires: () => Array.from({ length: 10_000 }, (_, n) => Part({ n })),
    output: () => file('wide.txt'),
    run: ({ output }) => output.write(''),
  });`;

export const schedule = (spec: string) => `
  import fs from 'node:fs';
  import { file, param, schedule, task } from 'mr-engine/workflow';
  const Day = task({
    name: 'Day',
    params: { date: param.date() },
    output: ({ date }) => file('out/' + date),
    async run({ params: { date }, output }) {
      fs.appendFileSync('log', date.slice(8) + '\\n');
      if (fs.existsSync('bad/' + date)) throw new Error('bad day');
      await output.write('done');
    },
  });
  export default schedule({ every: '1d', start: '2021-03-01', waitFor: ({ date }) => file('in/' + date), task: Day, ${spec} });`;
