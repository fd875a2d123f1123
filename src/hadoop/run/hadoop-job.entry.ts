// How each worker gets a Hadoop job's description from its plan.
export { describeJob as default } from './describe.ts';
