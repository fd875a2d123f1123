// Other machines, as a preloaded script makes this one look.
import { describe, expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';

const MIB = 2 ** 20;

/** 16 cores and 64 GiB. The kernel's files on control groups are read from the directory `kernel`. */
const CONTAINER = `const fs = require('fs');
const os = require('os');
const read = fs.readFileSync;
const isKernels = (file) => /^\\/(proc\\/self\\/(cgroup|mountinfo)$|sys\\/)/.test(file);
fs.readFileSync = (file, ...rest) => read(isKernels(file) ? __dirname + '/kernel' + file : file, ...rest);
os.availableParallelism = () => 16;
os.totalmem = () => 2 ** 36;
process.on('exit', () => Object.keys(require.cache).some((file) => file.includes('lz4')) && console.error('lz4 ran'));`;

const V2_MOUNT = '30 25 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate';

function v2(group: string, files: Record<string, string | number>) {
  return { '/proc/self/cgroup': `0::${group}`, '/proc/self/mountinfo': V2_MOUNT, ...under('/sys/fs/cgroup', files) };
}

/** The mounts show the hierarchies from `root` down. */
function v1(group: string, root: string, files: Record<string, string | number>) {
  return {
    '/proc/self/cgroup': `5:cpuset:/other\n4:memory:${group}\n3:cpu,cpuacct:${group}\n0::/`,
    '/proc/self/mountinfo': [
      `31 30 0:27 / /sys/fs/cgroup/cpuset rw - cgroup cgroup rw,cpuset`,
      `32 30 0:28 ${root} /sys/fs/cgroup/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct`,
      `33 30 0:29 ${root} /sys/fs/cgroup/the\\040memory rw master:9 - cgroup cgroup rw,memory`,
      `34 30 0:30 / /sys/fs/cgroup/unified rw - cgroup2 cgroup2 rw`,
    ].join('\n'),
    ...under('/sys/fs/cgroup', files),
  };
}

function under(dir: string, files: Record<string, string | number>) {
  return Object.fromEntries(Object.entries(files).map(([name, text]) => [`${dir}/${name}`, text]));
}

function container(kernel: Record<string, string | number>, files: Record<string, string> = {}) {
  const box = sandbox({ 'container.cjs': CONTAINER, in: 'a\t1\n', ...files });
  for (const [file, text] of Object.entries(kernel)) box.write(`kernel${file}`, `${text}\n`);
  const env = { NODE_OPTIONS: `--require ${box.at('container.cjs')}` };
  return { ...box, mr: (line: string) => box.mr(line.split(' '), { env }) };
}

const SMALL = v2('/', { 'cpu.max': '300000 100000', 'memory.max': 600 * MIB });

describe('in a container', () => {
  test.each([
    ['no control groups', {}, 16, 128],
    ['v2 with no limits', v2('/a', { 'a/cpu.max': 'max 100000', 'a/memory.max': 'max' }), 16, 128],
    ['v2', SMALL, 3, 50],
    ['v2 with half a core', v2('/', { 'cpu.max': '5000 10000', 'memory.high': 400 * MIB }), 1, 100],
    [
      'v2 inside tighter groups',
      v2('/pod/app/mr', {
        'pod/cpu.max': '250000 100000',
        'pod/app/memory.max': 512 * MIB,
        'pod/app/mr/cpu.max': '800000 100000',
        'pod/app/mr/memory.max': 'max',
        'pod/neighbour/cpu.max': '100000 100000',
      }),
      2,
      64,
    ],
    [
      'v1 mounted from its own group',
      v1('/docker/1f', '/docker/1f', {
        'cpu,cpuacct/cpu.cfs_quota_us': 200_000,
        'cpu,cpuacct/cpu.cfs_period_us': 50_000,
        'the memory/memory.limit_in_bytes': 1024 * MIB,
      }),
      4,
      64,
    ],
    [
      'v1 inside tighter groups',
      v1('/batch/job', '/', {
        'cpu,cpuacct/batch/cpu.cfs_quota_us': 200_000,
        'cpu,cpuacct/batch/cpu.cfs_period_us': 100_000,
        'cpu,cpuacct/batch/job/cpu.cfs_quota_us': -1,
        'cpu,cpuacct/batch/job/cpu.cfs_period_us': 100_000,
        'the memory/batch/memory.limit_in_bytes': 256 * MIB,
        'the memory/batch/job/memory.limit_in_bytes': '9223372036854771712',
      }),
      2,
      32,
    ],
  ])('the defaults fit %s', async (_, kernel, workers, taskMebibytes) => {
    const box = container(kernel);
    expect(await box.mr('run --input in --report r.json')).toMatchObject({ status: 0, stdout: 'a\t1\n' });
    expect(JSON.parse(box.read('r.json'))).toMatchObject({ workers, taskMemoryBytes: taskMebibytes * MIB });
  });

  test("Hadoop's jobs have the same defaults", async () => {
    const box = container(SMALL);
    expect(await box.mr('streaming -input in -output out -mapper cat --report r.json')).toMatchObject({ status: 0 });
    expect(JSON.parse(box.read('r.json'))).toMatchObject({ workers: 3, taskMemoryBytes: 50 * MIB });
  });

  test("a workflow's jobs share what the container has", async () => {
    const box = container(SMALL, {
      'p.ts': `import { job } from 'mr-engine';
        import { directory, task } from 'mr-engine/workflow';
        export default task({
          name: 'Sort',
          output: () => directory('out'),
          run: ({ runJob }) => runJob(job.sortKeys(), { input: 'in' }),
        });`,
    });
    expect(await box.mr('task run p.ts')).toMatchObject({ status: 0 });
    expect((await box.mr('logs last')).stdout).toContain('The job has 3 of the cores and 150 MiB.');
  });

  test.each([
    [MIB, true],
    [4 * MIB, false],
  ])('with %d bytes, scratch for 1 MB of input is compressed: %s', async (limit, isCompressed) => {
    const box = container(v2('/', { 'memory.max': limit }), { in: 'key\tvalue\n'.repeat(100_000) });
    const { status, stderr } = await box.mr('run --input in --output out --workers 0 --memory 16M');
    expect([status, stderr.includes('lz4 ran')]).toEqual([0, isCompressed]);
  });
});

describe('on Windows', () => {
  const WINDOWS = `Object.defineProperty(process, 'platform', { value: 'win32' }); delete process.getuid;`;

  test.each(['run --bogus', 'hadoop fs -ls /', 'history'])('mr %s says only that WSL is needed', async (line) => {
    const box = sandbox({ 'windows.cjs': WINDOWS });
    expect(await box.mr(line.split(' '), { env: { NODE_OPTIONS: '--require ./windows.cjs' } })).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringMatching(/^mr: on Windows, mr needs WSL\..*\n$/),
    });
  });

  test('so does each run call of the library, before it looks at its arguments', async () => {
    const box = sandbox({
      'main.mjs': `import { job, runJob } from 'mr-engine';
        import { build, dryRun } from 'mr-engine/workflow';
        ${WINDOWS}
        const bad = { bogus: 1, config: 'missing.toml' };
        const calls = [job.run(bad), job.collect(bad), job.stream(bad).next(), runJob(7), build(7, bad), dryRun(7, bad)];
        for (const { reason } of await Promise.allSettled(calls)) console.log(reason.code, /WSL/.test(reason.message));`,
    });
    expect((await box.start(process.execPath, ['main.mjs']).done).stdout).toBe('MR_PLATFORM true\n'.repeat(6));
  });
});
