import fs from 'node:fs';
import zlib from 'node:zlib';
import { expect, test } from 'vitest';
import { sandbox } from '../../support/sandbox.ts';
import { javaArguments } from './real-hadoop.ts';

const FILES = {
  'a.txt': 'alpha\n',
  'big.txt': 'line of text\n'.repeat(300),
  'exact.txt': 'x'.repeat(2048),
  'z.gz': zlib.gzipSync('zipped\n'),
  hidden: zlib.gzipSync('zipped too\n'),
  'z.deflate': zlib.deflateSync('deflated\n'),
  'd/_SUCCESS': '',
  'd/part-0': 'zero\n',
  'd/part-1': 'one, no ending',
  'd/sub/deep': 'deep\n',
};

const COMMANDS = `
-ls | -ls d | -ls d/ | -ls ./d/part-0 a.txt | -ls -R d | -ls -d d | -ls -C d | -ls -h big.txt exact.txt | -ls -r d
-ls -S d/sub | -ls d/part-* | -ls d/* | -ls {a,big}.txt | -ls d/part-[^0] | -ls d/part-[!0] | -ls ?.txt | -lsr d
-ls nothing | -ls no* | -ls nothing a.txt | -ls nothing/ | -ls -z | -ls d/sub/../part-0 | -ls d/{sub/deep,part-0}
-cat a.txt d/part-* | -cat d | -cat nothing a.txt | -cat | -text z.gz hidden z.deflate a.txt d/_SUCCESS | -text d
-tail big.txt | -tail a.txt | -tail d | -tail nothing | -tail a.txt big.txt | -tail d/part-* | -head big.txt
-stat %n:%b:%F:%a:%A:%r:%%:%z a.txt | -stat %n,%F d | -stat nothing | -stat %n | -stat %n d/part-*
-du d | -du -s d | -du -h big.txt exact.txt a.txt | -du -v d | -du -s d/* | -du nothing | -dus d
-count d | -count a.txt d/sub | -count -q d | -count -v -h big.txt | -count -u -v d | -count nothing | -count
-test -e d | -test -e nothing | -test -d d | -test -d a.txt | -test -f a.txt | -test -z d/_SUCCESS | -test -z a.txt
-test -s a.txt | -test -e no* | -test -f d/* | -test -e d/* | -test d | -test -e -d d | -test -r a.txt
-mkdir m | -mkdir m | -mkdir -p m | -mkdir x/y | -mkdir -p x/y/z | -mkdir a.txt | -mkdir -p a.txt | -mkdir | -ls m
-touchz m/t | -touchz m/t | -touchz a.txt | -touchz m | -touchz no/t
-put a.txt m | -put a.txt m | -put -f big.txt m/a.txt | -put a.txt m/a.txt | -put a.txt no/a | -put a.txt no/
-put nothing m | -put a.txt big.txt no | -put a.txt big.txt z.gz | -put d m | -put d m | -put -f d m | -put d m/e
-put - m/in | -put - m/in | -put -f - m/in | -put - new/parent/in | -cat m/in new/parent/in
-copyFromLocal -p a.txt x/y | -ls -R m x
-get a.txt got | -get a.txt got | -get -f big.txt got | -get nothing got2 | -copyToLocal d/sub x/y | -get a.txt no/a
-getmerge d merged | -cat merged | -getmerge -nl d/part-* a.txt merged | -cat merged | -getmerge nothing merged
-getmerge -nl -skip-empty-file d/_SUCCESS d/part-0 merged | -cat merged | -getmerge d m
-cp a.txt c | -cp a.txt c | -cp -f big.txt c | -cp -f c c | -cp d d/sub | -cp d d2 | -cp d d2 | -cp a.txt | -cp d c
-cp -pt a.txt c2 | -mv c2 c3 | -mv c3 c | -mv c3 m | -mv nothing m | -mv c no/c | -mv d2 d2/sub | -mv d2/part-* x/y/z
-mv a.txt m | -mv c got x/y | -ls -R d2 x
-chmod 640 a.txt | -chmod -R g+w,o-rx d | -chmod u=rx,o=r big.txt | -chmod a+X big.txt | -chmod +t m | -chmod -w exact.txt | -chmod 9 d
-chmod 755 nothing | -chmod 1777 x | -ls -d a.txt big.txt exact.txt m x | -ls -R d | -stat %a m
-rm a.txt | -rm a.txt | -rm -f a.txt no* | -rm d | -rm d/part-* | -rm -r -skipTrash d | -rmr d2 | -rmr d2 | -rm no*
-rmdir x | -rmdir --ignore-fail-on-non-empty x | -mkdir e | -rmdir e | -rmdir big.txt | -moveFromLocal big.txt m
-rm -R m x new | -ls | -nonsense`
  .trim()
  .split(/ \| |\n/);

/** Leaves out what differs between HDFS and the local filesystem under the real shell, and the list of all commands. */
function comparable(transcript: string) {
  return transcript
    .replaceAll(/^([d-][rwxtT-]{9} {3}.) \S+ \S+/gm, '$1 owner group')
    .replaceAll(/^(d.* group) +\d+/gm, '$1 size')
    .replaceAll(/\d{4}-\d\d-\d\d \d\d:\d\d/g, 'time')
    .replaceAll(/^Usage: hadoop fs \[generic options\]\n(\t.*\n)+(\nGeneric[^]*?commandOptions\]\n\n)?/gm, '')
    .replaceAll(/(file:\/*|hdfs:\/\/localhost)[^']*?\/(work|user\/tester)\b/g, 'HOME')
    .split(/^(?=\$ )/m);
}

test("the stand-in's output, messages and exit statuses are those of Hadoop's FsShell", async () => {
  const real = sandbox(FILES);
  const java = await real.start('java', javaArguments('RealShell.java'), { input: COMMANDS.join('\n') }).done;
  expect(java.status, java.stderr).toBe(0);

  // The working directory is also the HDFS home, so that both shells see one tree.
  const ours = sandbox(FILES);
  fs.mkdirSync(`${ours.home}/fs/user`, { recursive: true });
  fs.renameSync(ours.dir, `${ours.home}/fs/user/tester`);
  fs.symlinkSync(`${ours.home}/fs/user/tester`, ours.dir);
  let transcript = '';
  for (const line of COMMANDS) {
    const options = { input: 'piped\n', env: { HADOOP_USER_NAME: 'tester' } };
    const { stdout, stderr, status } = await ours.mr(['hadoop', 'fs', ...line.split(' ')], options);
    transcript += `$ ${line}\n${stdout}! ${stderr}? ${status}\n`;
  }
  expect(comparable(transcript)).toEqual(comparable(java.stdout));
  expect(comparable(transcript)).toHaveLength(COMMANDS.length);
});
