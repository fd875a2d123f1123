import { type Runtime, Session } from 'node:inspector';
import vm from 'node:vm';
import { type Node, parse } from 'acorn';
import { type Scope, analyze } from 'eslint-scope';
import { COMPILER_HELPERS } from './revive.ts';

/** Node's own globals that every thread has, beyond the language's. */
const NODE_GLOBALS =
  'AbortController AbortSignal Blob Buffer Event EventTarget File FormData Headers ReadableStream Request Response ' +
  'TextDecoder TextEncoder URL URLSearchParams atob btoa clearImmediate clearInterval clearTimeout crypto fetch ' +
  'global performance process queueMicrotask setImmediate setInterval setTimeout structuredClone';

const GLOBALS = new Set([
  ...(vm.runInNewContext('Object.getOwnPropertyNames(globalThis)') as string[]),
  ...NODE_GLOBALS.split(' '),
]);

export interface InspectedFunction {
  readonly expression: string;
  readonly url: string;
  readonly line: number;
  readonly column: number;
  /** What it uses that its source does not bring along. */
  readonly outerNames: readonly string[];
}

/** A method's source is not an expression by itself. */
function parseFunction(source: string): { expression: string; tree: Node } | undefined {
  for (const expression of [`(${source}\n)`, `Object.values({${source}\n})[0]`]) {
    try {
      return {
        expression,
        tree: parse(expression, { ecmaVersion: 'latest', ranges: true, allowImportExportEverywhere: true }),
      };
    } catch {
      continue;
    }
  }
  return undefined;
}

function usesOuterThis(scope: Scope): boolean {
  const isArrow = scope.block.type === 'ArrowFunctionExpression';
  if (scope.type === 'function' && !isArrow) return false;
  return Boolean((scope as { thisFound?: boolean }).thisFound) || scope.childScopes.some(usesOuterThis);
}

function freeNames(tree: Node, expression: string): Set<string> {
  const scope = analyze(tree as unknown as Parameters<typeof analyze>[0], {
    ecmaVersion: 2022,
    sourceType: 'script',
  }).globalScope!;
  const names = scope.through.map(({ identifier: { name, range } }) => {
    // Vitest turns an import into a member of a generated name.
    return name.startsWith('__vite_ssr_import_')
      ? (/^\.([\w$]+)/.exec(expression.slice(range![1]))?.[1] ?? name) + '\0'
      : name;
  });
  if (usesOuterThis(scope)) names.push('this');
  if (
    /"meta":\{[^}]*"name":"import"/.test(
      JSON.stringify(tree, (_, value: unknown) => (typeof value === 'bigint' ? 0 : value)),
    )
  ) {
    names.push('import.meta');
  }
  return new Set(names.filter((name) => !Object.hasOwn(COMPILER_HELPERS, name)));
}

/**
 * Finds what a function's source depends on. The parser gives the names that it does not declare; the engine's own
 * inspector tells whether one that looks like a global, such as `escape`, is really a variable of the caller.
 */
export class FunctionInspector {
  private readonly session = new Session();
  private readonly scriptUrls = new Map<string, string>();

  constructor() {
    this.session.connect();
    this.session.on('Debugger.scriptParsed', ({ params }) => this.scriptUrls.set(params.scriptId, params.url));
    this.ask('Debugger.enable', {});
    this.ask('Debugger.disable', {});
  }

  close(): void {
    this.session.disconnect();
  }

  /** Undefined if the function has no source. */
  inspect(fn: () => unknown): InspectedFunction | undefined {
    const parsed = parseFunction(Function.prototype.toString.call(fn));
    if (!parsed) return undefined;
    const internals = this.propertiesOf(this.remoteIdOf(fn)).internalProperties ?? [];
    const internal = (name: string): Runtime.RemoteObject | undefined =>
      internals.find((found) => found.name === name)?.value;
    const location = internal('[[FunctionLocation]]')?.value as {
      scriptId: string;
      lineNumber: number;
      columnNumber: number;
    };
    const used = freeNames(parsed.tree, parsed.expression);
    const shadowed = this.shadowedGlobals(internal('[[Scopes]]')!.objectId!, used);
    return {
      expression: parsed.expression,
      url: this.scriptUrls.get(location.scriptId)?.replace(/\s/g, encodeURIComponent) || 'inline-function',
      line: location.lineNumber,
      column: Math.max(0, location.columnNumber - 1),
      outerNames: [...used]
        .filter((name) => !GLOBALS.has(name) || shadowed.has(name))
        .map((name) => name.replace('\0', '')),
    };
  }

  private shadowedGlobals(scopesId: string, used: ReadonlySet<string>): Set<string> {
    const scopes = this.propertiesOf(scopesId).result.filter(
      ({ value }) => value?.objectId && value.description !== 'Global',
    );
    const variables = scopes.flatMap(({ value }) => this.propertiesOf(value!.objectId!).result);
    const isTheGlobal = ({ name, value }: Runtime.PropertyDescriptor): boolean =>
      value?.objectId !== undefined &&
      this.ask<Runtime.CallFunctionOnReturnType>('Runtime.callFunctionOn', {
        objectId: value.objectId,
        functionDeclaration: `function () { return this === globalThis[${JSON.stringify(name)}]; }`,
      }).result.value === true;
    return new Set(
      variables.filter((variable) => used.has(variable.name) && !isTheGlobal(variable)).map(({ name }) => name),
    );
  }

  private remoteIdOf(value: object): string {
    const slot = Symbol.for('mr-engine.inspected');
    Reflect.set(globalThis, slot, value);
    const expression = `globalThis[Symbol.for('${slot.description}')]`;
    const { result } = this.ask<Runtime.EvaluateReturnType>('Runtime.evaluate', { expression });
    Reflect.deleteProperty(globalThis, slot);
    return result.objectId!;
  }

  private propertiesOf(objectId: string): Runtime.GetPropertiesReturnType {
    return this.ask('Runtime.getProperties', { objectId, ownProperties: true });
  }

  /** A session in the same thread answers at once. */
  private ask<Answer>(method: string, params: object): Answer {
    let outcome!: { error: Error | null; answer: unknown };
    this.session.post(method, params, (error, answer) => (outcome = { error, answer }));
    if (outcome.error) throw outcome.error;
    return outcome.answer as Answer;
  }
}
