import { type Debugger, type Runtime, Session } from 'node:inspector';
import vm from 'node:vm';
import { parseFunction } from './parse-function.ts';
import type { FunctionSource } from './revive.ts';
import { isInlineSourceMap } from './source-maps.ts';

/** Node's own globals that every thread has, beyond the language's and its classes. */
const NODE_GLOBALS =
  'atob btoa clearImmediate clearInterval clearTimeout crypto fetch global navigator performance process ' +
  'queueMicrotask setImmediate setInterval setTimeout structuredClone';

const GLOBALS = new Set([
  ...(vm.runInNewContext('Object.getOwnPropertyNames(globalThis)') as string[]),
  ...NODE_GLOBALS.split(' '),
  // Node's classes are not enumerable, unlike what a program assigns.
  ...Object.getOwnPropertyNames(globalThis).filter(
    (name) => /^[A-Z]/.test(name) && !Object.prototype.propertyIsEnumerable.call(globalThis, name),
  ),
]);

export interface InspectedFunction extends FunctionSource {
  /** What it uses that its source does not bring along. */
  readonly outerNames: readonly string[];
}

/**
 * Finds what a function's source depends on. The parser gives the names that it does not declare; the engine's own
 * inspector tells whether one that looks like a global, such as `escape`, is really a variable of the caller.
 */
export class FunctionInspector {
  private readonly session = new Session();
  private readonly scripts = new Map<string, Debugger.ScriptParsedEventDataType>();

  constructor() {
    this.session.connect();
    this.session.on('Debugger.scriptParsed', ({ params }) => this.scripts.set(params.scriptId, params));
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
    const { scriptId, lineNumber, columnNumber = 0 } = internal('[[FunctionLocation]]')!.value as Debugger.Location;
    const { source, isMethod, anchor, freeNames, borrowed } = parsed;
    const shadowed = this.shadowedGlobals(internal('[[Scopes]]')!.objectId!, freeNames);
    const { url, sourceMapURL } = this.scripts.get(scriptId) ?? {};
    return {
      source,
      isMethod,
      script: url || 'inline-function',
      line: lineNumber,
      column: Math.max(0, columnNumber - anchor),
      sourceMap: isInlineSourceMap(sourceMapURL) ? sourceMapURL : undefined,
      outerNames: [...[...freeNames].filter((name) => !GLOBALS.has(name) || shadowed.has(name)), ...borrowed],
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
