import { type AnyNode, type Identifier, parse } from 'acorn';
import { analyze } from 'eslint-scope';
import { COMPILER_HELPERS, IMPORT_HELPER } from './revive.ts';

export interface ParsedFunction {
  /** Its source, with `import()` as a call of a helper whose name is as long. */
  readonly source: string;
  /** A method's source is not an expression by itself. */
  readonly isMethod: boolean;
  /** Where in the source the engine takes the function to be: an arrow at its start, others at their parameters. */
  readonly anchor: number;
  /** The names that it uses and does not declare. */
  readonly freeNames: ReadonlySet<string>;
  /** What else it takes from its file, as the user wrote it: compiled imports, `this`, `import.meta`. */
  readonly borrowed: ReadonlySet<string>;
}

/** Vitest and esbuild turn an import into a member of a generated name. */
const COMPILED_IMPORT = /^(?:__vite_ssr_import_\d+__|import_(\w+))$/;
const COMPILED_META = /^(?:__vite_ssr_import_meta__|import_meta\d*)$/;
const HAS_OWN_THIS = new Set(['FunctionExpression', 'FunctionDeclaration', 'PropertyDefinition', 'StaticBlock']);

function tryParse(expression: string): AnyNode | undefined {
  try {
    const options = { ranges: true, allowImportExportEverywhere: true, checkPrivateFields: false };
    return parse(expression, { ecmaVersion: 'latest', allowSuperOutsideMethod: true, ...options });
  } catch {
    return undefined;
  }
}

function* nodesOf(node: AnyNode, enters: (node: AnyNode) => boolean = () => true): Generator<AnyNode> {
  yield node;
  if (!enters(node)) return;
  for (const child of Object.values(node).flat() as (AnyNode | null | undefined)[]) {
    if (typeof child?.type === 'string') yield* nodesOf(child, enters);
  }
}

function importedName({ name, end }: Identifier, expression: string): string | undefined {
  if (COMPILED_META.test(name)) return 'import.meta';
  const compiled = COMPILED_IMPORT.exec(name);
  if (!compiled) return undefined;
  const member = /^\.([\w$]+)/.exec(expression.slice(end))?.[1];
  return member === 'default' ? (compiled[1] ?? 'default import') : (member ?? name);
}

/** Undefined if the function has no source, as a bound one. */
export function parseFunction(source: string): ParsedFunction | undefined {
  const plainTree = tryParse(`(${source})`);
  const [head, tail] = plainTree ? ['(', ')'] : ['({', '})'];
  const expression = head + source + tail;
  const tree = plainTree ?? tryParse(expression);
  if (!tree) return undefined;

  const [freeNames, borrowed] = [new Set<string>(), new Set<string>()];
  const { globalScope } = analyze(tree as Parameters<typeof analyze>[0], { ecmaVersion: 2022, sourceType: 'script' });
  for (const { identifier } of globalScope!.through) {
    const imported = importedName(identifier as Identifier, expression);
    if (imported !== undefined) borrowed.add(imported);
    else if (!COMPILER_HELPERS.includes(identifier.name)) freeNames.add(identifier.name);
  }
  const outermost = [...nodesOf(tree, ({ type }) => !HAS_OWN_THIS.has(type))];
  if (outermost.some(({ type }) => type === 'ThisExpression')) borrowed.add('this');

  let rewritten = source;
  for (const node of nodesOf(tree)) {
    if (node.type === 'MetaProperty' && node.meta.name === 'import') borrowed.add('import.meta');
    if (node.type !== 'ImportExpression') continue;
    const start = node.start - head.length;
    rewritten = rewritten.slice(0, start) + IMPORT_HELPER + rewritten.slice(start + IMPORT_HELPER.length);
  }
  const isArrow = outermost.find(({ type }) => type.includes('Function'))?.type === 'ArrowFunctionExpression';
  return { source: rewritten, isMethod: !plainTree, anchor: isArrow ? 0 : source.indexOf('('), freeNames, borrowed };
}
