export type { ActionElement, ActionHandler, ActionHandlers, HandledAction } from './actions/handlers.ts';
