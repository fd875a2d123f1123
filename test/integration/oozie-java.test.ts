import { expect, test } from 'vitest';
import { checkOozieCase, oozieCases } from '../conformance/oozie-cases.ts';
import { action, app, workflow } from '../oozie/support.ts';

test.each(oozieCases({ needJdk: true }))('conformance: %s', checkOozieCase);

const PROGRAM = `package demo;
public class Main {
  public static void main(String[] args) throws Exception {
    new Thread(() -> { try { Thread.sleep(Long.MAX_VALUE); } catch (InterruptedException e) {} }).start();
    if (args[0].equals("throw")) throw new IllegalStateException("bad é: " + System.getProperty("word"));
    if (args[0].equals("bare")) throw new NullPointerException();
    if (!args[0].equals("return")) System.exit(Integer.parseInt(args[0]));
  }
}`;

test('how main ends decides the action, whatever threads it leaves', async () => {
  const java = '<java><main-class>${main}</main-class><java-opt>-Dword=two words</java-opt><arg>${how}</arg></java>';
  const box = app({ 'Main.java': PROGRAM, 'fs/app/workflow.xml': workflow([action('a', java)]) });
  const built = await box.sh(
    'javac -encoding UTF-8 -d classes Main.java && mkdir fs/jars && jar cf fs/jars/demo.jar -C classes .',
  );
  expect(built.stderr).toBe('');
  for (const [how, main, expected] of [
    ['return', 'demo.Main', 'SUCCEEDED'],
    ['0', 'demo.Main', 'SUCCEEDED'],
    ['1', 'demo.Main', 'code [1]'],
    ['7', 'demo.Main', 'code [7]'],
    ['throw', 'demo.Main', 'code [JA018] bad é: two words\n'],
    ['bare', 'demo.Main', 'code [JA018] java.lang.NullPointerException'],
    ['return', 'demo.Absent', 'class demo.Absent was not found'],
  ]) {
    const { stderr } = await box.run('workflow run', '-Doozie.libpath=/jars', `-Dhow=${how}`, `-Dmain=${main}`);
    expect(stderr).toContain(expected);
  }
});
