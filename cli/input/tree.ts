import type { Json, Path } from '../../libs/util/json.js';
import { InputError } from './problem.js';
import { isAmbiguousOctal } from './scalars.js';

/** A parsed value that remembers where and how it was written. */
export type Tree = { line: number } & (
  | { type: 'map'; entries: Map<string, Tree> }
  | { type: 'list'; items: Tree[] }
  | { type: 'scalar'; value: null | boolean | number | string; source: string }
);

export function childOf(tree: Tree | undefined, key: string | number): Tree | undefined {
  if (tree?.type === 'map') return tree.entries.get(String(key));
  return tree?.type === 'list' ? tree.items[Number(key)] : undefined;
}

/** Empty unless there is text under the key. */
export function textOf(tree: Tree | undefined, key: string): string {
  const child = childOf(tree, key);
  return child?.type === 'scalar' && typeof child.value === 'string' ? child.value : '';
}

/** The line of the field, or of its nearest parent if the file lacks it. */
export function lineOf(tree: Tree, [key, ...rest]: Path): number {
  const child = key === undefined ? undefined : childOf(tree, key);
  return child ? lineOf(child, rest) : tree.line;
}

/** Where `isText` says so, a number or a boolean becomes the text that was written. */
export function toJson(tree: Tree, isText: (path: Path) => boolean, path: Path = []): Json {
  if (tree.type === 'list') return tree.items.map((item, index) => toJson(item, isText, [...path, index]));
  if (tree.type === 'map') {
    return Object.fromEntries(
      [...tree.entries].map(([key, child]) => [key, toJson(child, isText, [...path, key])]),
    );
  }
  const { value, source, line } = tree;
  if (value === null || typeof value === 'string') return value;
  if (isText(path)) return source;
  if (isAmbiguousOctal(source)) {
    const fix = 'drop the leading zero for a number, or put it in quotes for text';
    throw new InputError(`YAML reads ${source} as the octal number ${value}; ${fix}`, line, path);
  }
  return value;
}
