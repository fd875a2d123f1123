import fs from 'node:fs';
import Libsql from 'libsql';
import { expect, test } from 'vitest';
import { eventually, project } from './support.ts';

/** Starts a run that waits, once `work` is done, and gives the run's state before and after it is killed. */
async function statesAroundKill(work: string, rename?: (owner: string) => string) {
  const box = project(`
export const Wait = task({ name: 'Wait', output: () => file('out'), async run() { ${work}; ran('Wait'); await until('never'); } });`);
  const { child, done } = box.launch('Wait');
  await eventually(() => box.exists('ran'));
  if (rename) {
    const owner = fs.readdirSync(`${box.home}/owners`)[0]!.replace(/\.lock$/, '');
    fs.renameSync(`${box.home}/owners/${owner}.lock`, `${box.home}/owners/${rename(owner)}.lock`);
    const store = new Libsql(`${box.home}/runs.db`);
    store.exec(`PRAGMA busy_timeout = 30000; UPDATE runs SET owner = '${rename(owner)}'`);
    store.close();
  }
  const before = (await box.json('status last')).state;
  child.kill('SIGKILL');
  await done;
  return [before, (await box.json('status last')).state];
}

test.runIf(process.platform === 'linux')(
  'a run whose task reads the lock file, as a backup does, is still alive',
  async () => {
    const work = `const dir = process.env.MR_HOME + '/owners/'; fs.readFileSync(dir + fs.readdirSync(dir)[0])`;
    expect(await statesAroundKill(work)).toEqual(['running', 'interrupted']);
  },
);

test.for([
  ['in another container', (owner: string) => owner.replace(/-[0-9a-f]{8}-/, '-00000000-')],
  ['whose id is a UUID', () => '3b241101-e2bb-4255-8caf-4136c566a962'],
] as const)('an owner %s is judged by its lock', async ([, rename]) => {
  expect(await statesAroundKill('', rename)).toEqual(['running', 'interrupted']);
});
