import { within } from '../harness/bars.ts';
import { mr, node, shell } from '../harness/commands.ts';
import type { Case, Suite } from '../harness/suite.ts';
import fs from 'node:fs';
import path from 'node:path';

const startup: Case = {
  name: 'startup',
  title: 'A two-line streaming job',
  runs: 15,
  reference: () => shell(String.raw`printf 'a\t1\nb\t2\n'`),
  contenders: [
    {
      name: 'mr',
      command: ({ dir }) => {
        fs.writeFileSync(path.join(dir, 'in'), 'b\t2\na\t1\n');
        return mr('run', '--mapper', 'cat', '--reducer', 'cat', '--input', 'in', '--output', 'out');
      },
    },
    { name: 'node', command: () => node('-e', '0'), check: 'none' },
  ],
  bars: [within('mr', 'node', 6)],
};

export default { description: 'Whole jobs beside their peers', cases: [startup] } satisfies Suite;
