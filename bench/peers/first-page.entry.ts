// Starts `mr serve` on a store, asks for the first page of runs many times, and prints the names on it.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import fs from 'node:fs';
import type { RunPage } from '../../src/server/api/types.ts';

const [WARM_UP, REQUESTS] = [100, 300];
const [cli, home, query] = process.argv.slice(2) as [string, string, string];

const server = spawn(process.execPath, [cli, 'serve', '--port', '0'], { env: { ...process.env, MR_HOME: home } });
try {
  const [link] = (await Promise.race([once(server.stdout, 'data'), once(server, 'exit')])) as [unknown];
  const [url, token] = String(link).trim().split('/#token=');
  const times: number[] = [];
  let page: RunPage | undefined;
  for (let request = 0; request < WARM_UP + REQUESTS; request++) {
    const began = performance.now();
    const response = await fetch(`${url}/api/runs?${query}`, { headers: { authorization: `Bearer ${token}` } });
    page = (await response.json()) as RunPage;
    times.push(performance.now() - began);
  }
  const median = times.slice(WARM_UP).sort((a, b) => a - b)[REQUESTS / 2]!;
  fs.appendFileSync(process.env.BENCH_METRICS!, `pageMs ${median}\n`);
  console.log(page!.runs.map(({ name }) => name).join('\n'));
} finally {
  server.kill();
}
