import { expect, test } from 'vitest';
import { sandbox } from '../../support/sandbox.ts';
import { condaEnvironment } from './real-hadoop.ts';

const PIPELINE = `
import luigi
import luigi.contrib.hadoop
from luigi.contrib.hdfs import HdfsTarget

class Text(luigi.Task):
    def output(self):
        return HdfsTarget('/data/text.txt')

    def run(self):
        with self.output().open('w') as out:
            out.write('the tide comes in\\nand the tide goes out\\n')

class WordCount(luigi.contrib.hadoop.JobTask):
    n_reduce_tasks = 2

    def requires(self):
        return Text()

    def output(self):
        return HdfsTarget('/data/counts')

    def mapper(self, line):
        for word in line.split():
            self.incr_counter('Words', 'Seen', 1)
            yield word, 1

    def combiner(self, word, counts):
        yield word, sum(counts)

    def reducer(self, word, counts):
        yield word, sum(counts)

class Report(luigi.Task):
    def requires(self):
        return WordCount()

    def output(self):
        return luigi.LocalTarget('report.txt')

    def run(self):
        parts = [path for path in self.input().fs.listdir(self.input().path) if '/part-' in path]
        with self.output().open('w') as out:
            out.writelines(sorted(line for part in parts for line in HdfsTarget(part).open('r')))
`;

// conda-forge's package lacks luigi/contrib/mrrunner.py, without which luigi.contrib.hadoop cannot be imported.
// It is the script that starts a task, so this one is found in its place, if and only if Luigi's own is missing.
const TASK_STARTER = {
  'repair/sitecustomize.py': `
import importlib.util, os, sys, types
def find_spec(name, *_):
    if name == 'luigi.contrib.mrrunner':
        return importlib.util.spec_from_file_location(name, os.path.join(os.path.dirname(__file__), 'mrrunner.py'))
sys.meta_path.append(types.SimpleNamespace(find_spec=find_spec))
`,
  'repair/mrrunner.py': `
if __name__ == '__main__':
    import pathlib, pickle, shutil, sys
    shutil.unpack_archive('packages.tar', filter='tar')
    sys.path.insert(0, '.')
    task = pickle.loads(pathlib.Path('job-instance.pickle').read_bytes())
    task._setup_remote()
    {'map': task.run_mapper, 'combiner': task.run_combiner, 'reduce': task.run_reducer}[sys.argv[1]]()
`,
};

test("Luigi's JobTask runs unchanged on HdfsTargets", async () => {
  const box = sandbox({
    ...TASK_STARTER,
    'pipeline.py': PIPELINE,
    'luigi.cfg':
      '[hadoop]\nstreaming-jar=/usr/lib/hadoop/hadoop-streaming.jar\n[retcode]\ntask_failed=1\nscheduling_error=1\n',
  });
  await box.mr(['shims', 'bin', '--fs-root', 'hdfs']);
  const env = {
    PATH: `${box.at('bin')}:${condaEnvironment('luigi')}/bin:${box.env.PATH}`,
    PYTHONPATH: box.at('repair'),
  };
  const first = await box.sh('python -m luigi --module pipeline Report --local-scheduler', { env });
  expect(first.status, first.stderr).toBe(0);
  expect(box.read('report.txt')).toBe('and\t1\ncomes\t1\ngoes\t1\nin\t1\nout\t1\nthe\t2\ntide\t2\n');
  expect(box.list('hdfs/data/counts')).toEqual(['_SUCCESS', 'part-00000', 'part-00001']);
  expect(first.stderr).toContain('Seen=9');

  const second = await box.sh('python -m luigi --module pipeline WordCount --local-scheduler', { env });
  expect(second.stderr).toContain('Did not run any tasks');
});
