import { test } from 'vitest';
import { soakCases } from '../support/soak.ts';
import { checkOozieCase, oozieCases } from './oozie-cases.ts';

test.each(soakCases(oozieCases({ needJdk: false }), 5))('%s', checkOozieCase);
