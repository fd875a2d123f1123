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

test("Luigi's JobTask runs unchanged on HdfsTargets", async () => {
  const box = sandbox({
    'pipeline.py': PIPELINE,
    'luigi.cfg':
      '[hadoop]\nstreaming-jar=/usr/lib/hadoop/hadoop-streaming.jar\n[retcode]\ntask_failed=1\nscheduling_error=1\n',
  });
  await box.mr(['shims', 'bin', '--fs-root', 'hdfs']);
  const env = { PATH: `${box.at('bin')}:${condaEnvironment('luigi')}/bin:${box.env.PATH}`, PYTHONPATH: box.dir };
  const first = await box.sh('luigi --module pipeline Report --local-scheduler', { env });
  expect(first.status, first.stderr).toBe(0);
  expect(box.read('report.txt')).toBe('and\t1\ncomes\t1\ngoes\t1\nin\t1\nout\t1\nthe\t2\ntide\t2\n');
  expect(box.list('hdfs/data/counts')).toEqual(['_SUCCESS', 'part-00000', 'part-00001']);
  expect(first.stderr).toContain('Seen=9');

  const second = await box.sh('luigi --module pipeline WordCount --local-scheduler', { env });
  expect(second.stderr).toContain('Did not run any tasks');
});
