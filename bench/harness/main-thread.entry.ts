// Preloaded into Node. At exit it reports the CPU time of the main thread and of all threads, from Linux's /proc.
import fs from 'node:fs';
import { isMainThread } from 'node:worker_threads';

function cpuTicks(statFile: string): number {
  const stat = fs.readFileSync(statFile, 'latin1');
  // The second field, the name in parentheses, may hold spaces. User and system time are the 14th and 15th.
  const [user, system] = stat
    .slice(stat.lastIndexOf(')') + 2)
    .split(' ')
    .slice(11, 13);
  return Number(user) + Number(system);
}

if (isMainThread && process.platform === 'linux') {
  process.on('exit', () => {
    const [main, all] = [`/proc/self/task/${process.pid}/stat`, '/proc/self/stat'].map(cpuTicks);
    fs.appendFileSync(process.env.BENCH_METRICS!, `mainThreadTicks ${main}\nallThreadsTicks ${all}\n`);
  });
}
