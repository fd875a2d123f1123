import { CONFIGURATION, PARAMETERS, type Shape, TEXT } from '../xml/shape.ts';

export const VERSIONS = ['0.1', '0.2', '0.3', '0.4', '0.5'];

export const DATASETS: Shape = {
  children: {
    'include*': TEXT,
    'dataset*': {
      attributes: ['name', 'frequency', 'initial-instance', 'timezone'],
      children: { 'uri-template': TEXT, 'done-flag?': TEXT },
    },
  },
};

const LIMITS = ['name?', 'min?', 'wait?'];
const REFERENCE: Shape = { attributes: ['dataset', ...LIMITS] };
const COMBINE: Shape = { attributes: LIMITS, children: { 'data-in+': REFERENCE } };
const logicParts: Record<string, Shape> = { 'combine*': COMBINE, 'data-in*': REFERENCE };
const LOGIC: Shape = { attributes: LIMITS, children: logicParts };
logicParts['and*'] = logicParts['or*'] = LOGIC;

export const COORDINATOR_APP: Shape = {
  attributes: ['name', 'frequency', 'start', 'end', 'timezone'],
  children: {
    'parameters?': PARAMETERS,
    'controls?': { children: { 'timeout?': TEXT, 'concurrency?': TEXT, 'execution?': TEXT, 'throttle?': TEXT } },
    'datasets?': DATASETS,
    'input-events?': {
      children: {
        'data-in*': {
          attributes: ['name', 'dataset'],
          children: { 'instance*': TEXT, 'start-instance?': TEXT, 'end-instance?': TEXT },
        },
      },
    },
    'input-logic?': { children: logicParts },
    'output-events?': {
      children: { 'data-out*': { attributes: ['name', 'dataset', 'nocleanup?'], children: { instance: TEXT } } },
    },
    action: { children: { workflow: { children: { 'app-path': TEXT, 'configuration?': CONFIGURATION } } } },
  },
};
