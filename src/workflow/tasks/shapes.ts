import { inspect } from 'node:util';
import { isPlainObject } from '../../base/describe.ts';

export type Nothing = undefined | null | false;

/** Nothing, one item, or any nesting of arrays and plain objects of items. */
export type Shape<Item> = Item | Nothing | readonly Shape<Item>[] | { readonly [key: string]: Shape<Item> };

export interface Leaves<Item> {
  readonly is: (value: unknown) => value is Item;
  /** Completes "… is not". */
  readonly expected: string;
}

/** The same shape with each item replaced. */
export function mapShape<Item>(shape: unknown, leaves: Leaves<Item>, replace: (item: Item) => unknown): unknown {
  if (shape === undefined || shape === null || shape === false) return shape;
  if (leaves.is(shape)) return replace(shape);
  if (Array.isArray(shape)) return shape.map((item) => mapShape(item, leaves, replace));
  if (isPlainObject(shape)) {
    return Object.fromEntries(Object.entries(shape).map(([key, item]) => [key, mapShape(item, leaves, replace)]));
  }
  const shown = typeof shape === 'function' ? `the function ${shape.name}` : inspect(shape, { depth: -1 });
  throw new TypeError(`${shown} is not ${leaves.expected}`);
}

export function flatten<Item>(shape: unknown, leaves: Leaves<Item>): Item[] {
  const items: Item[] = [];
  mapShape(shape, leaves, (item) => items.push(item));
  return items;
}
