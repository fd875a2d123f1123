export { MrError } from './errors.ts';
