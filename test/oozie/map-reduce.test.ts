import { describe, expect, test } from 'vitest';
import { action, app, configuration, runOne, until, workflow } from './support.ts';

describe('map-reduce', () => {
  test('commands are URL-decoded, env and lib/ reach them, and a stronger old name beats a weaker new one', async () => {
    const settings = {
      'mapreduce.input.fileinputformat.inputdir': '/in/a,${nameNode}/in/b',
      'mapred.output.dir': '/out',
      'mapred.reduce.tasks': '0',
    };
    const box = await runOne(
      `<map-reduce><streaming><mapper>sh tag.sh 100%25</mapper><env>TAG=x=y</env></streaming>${configuration(settings)}</map-reduce>`,
      {
        'fs/in/a': 'long\n',
        'fs/in/b': 'b\n',
        'fs/app/lib/tag.sh': 'read -r word; printf "%s\\t%s\\n" "$word" "$1 $TAG"',
        'fs/app/config-default.xml': configuration({ 'mapreduce.job.reduces': '3', 'mapred.map.tasks': '1' }),
      },
    );
    expect(box.status, box.stderr).toBe(0);
    expect(box.list('fs/out')).toEqual(['_SUCCESS', 'part-00000', 'part-00001']);
    expect(box.read('fs/out/part-00000')).toBe('long\t100% x=y\n');
    expect(box.nodes()[1]!.counters).toMatchObject({ 'Map-Reduce Framework': { 'Map input records': 2 } });
  });

  test('the list of inputs may be longer than a command line', async () => {
    const paths = Array.from({ length: 700 }, (_, n) => `/${'i'.repeat(200)}/${n}`);
    const settings = configuration({ 'mapred.input.dir': paths.join(), 'mapred.output.dir': '/out' });
    const box = await runOne(`<map-reduce><streaming><mapper>cat</mapper></streaming>${settings}</map-reduce>`, {
      ...Object.fromEntries(paths.map((path) => [`fs${path}/_SUCCESS`, ''])),
      [`fs${paths.at(-1)}/data`]: 'k\tv\n',
    });
    expect(box.status, box.stderr).toBe(0);
    expect(box.read('fs/out/part-00000')).toBe('k\tv\n');
  });

  test("a failing mapper's stderr reaches the error message", async () => {
    const settings = configuration({
      'mapred.input.dir': '/in',
      'mapred.output.dir': '/out',
      'mapred.map.max.attempts': '1',
    });
    const body = `<map-reduce><streaming><mapper>sh bad.sh</mapper></streaming>${settings}<file>bad.sh</file></map-reduce>`;
    const box = await runOne(body, { 'fs/in/a': 'x\n', 'fs/app/bad.sh': 'echo no such column >&2; exit 4' });
    expect(box.record().error).toMatch(/code \[JA018\][^]*no such column/);
    expect(box.exists('fs/out')).toBe(false);
  });
});

test('archives and library classes work under a root with an awkward name', async () => {
  const settings = configuration({ 'mapred.input.dir': '/in', 'mapred.output.dir': '/out' });
  const streaming = '<streaming><mapper>tools/count</mapper><reducer>aggregate</reducer></streaming>';
  const box = app({
    'a, #1 %20/in/words': 'x\nx\n',
    'a, #1 %20/app/workflow.xml': workflow([
      action('a', `<map-reduce>${streaming}${settings}<archive>t.tgz#tools</archive></map-reduce>`),
    ]),
    'tools/count': '#!/bin/sh\nwhile read -r word; do printf "LongValueSum:%s\\t1\\n" "$word"; done\n',
  });
  await box.sh('tar czf "a, #1 %20/app/t.tgz" -C tools count');
  const { status, stderr } = await box.mr(['workflow', 'run', '--config', 'job.properties', '--fs-root', 'a, #1 %20']);
  expect(status, stderr).toBe(0);
  expect(box.read('a, #1 %20/out/part-00000')).toBe('x\t2\n');
});

test('after kill -9 in mid-job the mapper is gone, and resume makes the whole output', async () => {
  const settings = configuration({ 'mapred.input.dir': '/in', 'mapred.output.dir': '/out', 'mapred.map.tasks': '1' });
  const streaming = '<streaming><mapper>sh hold.sh</mapper><env>W=${dir}</env></streaming>';
  const box = app({
    'fs/in/a': 'k\tv\n',
    'fs/app/lib/hold.sh': 'echo $$ >> "$W/log"; while [ -d "$W" ] && [ ! -e "$W/go" ]; do sleep 0.05; done; cat',
    'fs/app/workflow.xml': workflow([action('a', `<map-reduce>${streaming}${settings}</map-reduce>`)]),
  });
  const { child, done } = box.launch();
  await until(() => expect(box.log()).toHaveLength(1));
  child.kill('SIGKILL');
  await done;
  await until(async () => expect((await box.sh(`ps -o stat= -p ${box.log()[0]}`)).stdout).toMatch(/^\s*(Z|$)/));
  box.write('go', '');
  expect((await box.mr(['resume', '1'])).status).toBe(0);
  expect(box.read('fs/out/part-00000')).toBe('k\tv\n');
});
