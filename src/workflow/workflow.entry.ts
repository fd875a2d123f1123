export { RunStore } from './store/store.ts';
