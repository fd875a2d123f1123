// The action types that mr runs itself, and how each is written.
import { CLUSTER } from '../workflow/definition.ts';
import { CONFIGURATION, type Shape, TEXT, UNCHECKED } from '../xml/shape.ts';

export interface ActionType {
  readonly shape: Shape;
  /** For a type with a namespace of its own, `uri:oozie:TYPE-action:VERSION`. */
  readonly versions?: readonly string[];
}

const PATH: Shape = { attributes: ['path'] };
const DELETE: Shape = { attributes: ['path', 'skip-trash?'] };
const CONFIGURED = { ...CLUSTER, 'job-xml*': TEXT, 'configuration?': CONFIGURATION };
const LAUNCHED = {
  ...CONFIGURED,
  'prepare?': { children: { 'delete*': DELETE, 'mkdir*': PATH } },
  'file*': TEXT,
  'archive*': TEXT,
};
const changing = (attribute: string): Shape => ({
  attributes: ['path', attribute, 'dir-files?'],
  children: { 'recursive?': TEXT },
});

const TYPES: Record<string, ActionType> = {
  'map-reduce': {
    shape: {
      children: {
        ...LAUNCHED,
        'streaming?': {
          children: {
            'mapper?': TEXT,
            'reducer?': TEXT,
            'record-reader?': TEXT,
            'record-reader-mapping*': TEXT,
            'env*': TEXT,
          },
        },
        'pipes?': UNCHECKED,
        'config-class?': TEXT,
      },
    },
  },
  shell: {
    versions: ['0.1', '0.2', '0.3', '1.0'],
    shape: { children: { ...LAUNCHED, exec: TEXT, 'argument*': TEXT, 'env-var*': TEXT, 'capture-output?': TEXT } },
  },
  java: {
    shape: {
      children: {
        ...LAUNCHED,
        'main-class': TEXT,
        'java-opts?': TEXT,
        'java-opt*': TEXT,
        'arg*': TEXT,
        'capture-output?': TEXT,
      },
    },
  },
  fs: {
    shape: {
      children: {
        ...CONFIGURED,
        'delete*': DELETE,
        'mkdir*': PATH,
        'move*': { attributes: ['source', 'target'] },
        'touchz*': PATH,
        'chmod*': changing('permissions'),
        'chgrp*': changing('group'),
        'setrep*': UNCHECKED,
      },
    },
  },
  'sub-workflow': {
    shape: { children: { 'app-path': TEXT, 'propagate-configuration?': TEXT, 'configuration?': CONFIGURATION } },
  },
  distcp: {
    versions: ['0.1', '0.2', '1.0'],
    shape: { children: { ...LAUNCHED, 'java-opts?': TEXT, 'arg*': TEXT } },
  },
};

export const ACTION_TYPES: ReadonlyMap<string, ActionType> = new Map(Object.entries(TYPES));
