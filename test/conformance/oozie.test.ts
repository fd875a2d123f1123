import { oozieCases } from './oozie-cases.ts';

oozieCases({ needJdk: false });
