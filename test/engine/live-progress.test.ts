import { expect, test } from 'vitest';
import { sandbox } from '../support/sandbox.ts';

/** `script` gives a command a terminal. Its arguments differ between systems. */
const onTerminal = (line) =>
  process.platform === 'darwin' ? `script -q /dev/null sh -c '${line}'` : `script -qec '${line}' /dev/null`;

/** The rows that are left on a screen that knows only CR, LF and erasing to the end of the row. */
function screenOf(output) {
  return output.split('\n').map((row) => {
    let [shown, column] = ['', 0];
    for (const piece of row.split(/(\r|\p{Cc}\[[?\d]*[A-Za-z])/u)) {
      if (piece === '\r') column = 0;
      else if (piece.endsWith('[K')) shown = shown.slice(0, column);
      else if (/^\p{Cc}/u.test(piece)) expect(piece).toMatch(/\[\?7[hl]$/);
      else shown = shown.slice(0, column) + piece + shown.slice((column += piece.length));
    }
    return shown;
  });
}

test('on a terminal a live line comes and goes, and what the job prints stays', async () => {
  const box = sandbox({
    in: 'a\n',
    'job.ts': `import fs from 'node:fs';
      import { setTimeout } from 'node:timers/promises';
      import { job } from 'mr-engine';
      export default job.map(async (line, emit) => {
        while (!fs.existsSync('seen')) await setTimeout(10);
        console.log('printed');
        emit(line);
      });`,
  });
  const script = `${onTerminal('mr run job.ts --input in')} </dev/null`;
  const { child, done } = box.start('bash', ['-c', script], { env: { TERM: 'xterm' } });
  child.stdout.on('data', (chunk) => chunk.includes('MB/s') && box.write('seen', ''));
  const { stdout } = await done;
  expect(stdout).toMatch(/map {2}[█░]{20} {2}\d+% {2}0\/1 tasks/);
  expect(screenOf(stdout).join('\n')).toMatch(/^(\^D)?printed\na\ndone in .* 1 record\n {2}Map input records +1\n/);
});
