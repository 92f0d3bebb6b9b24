import {
  type Alias,
  isAlias,
  isMap,
  isScalar,
  isSeq,
  type ParsedNode,
  type Scalar,
  type YAMLMap,
} from 'yaml';
import { MAX_DEPTH } from '../../libs/resources/limits.js';
import type { Path } from '../../libs/util/json.js';
import { inMib, MAX_ALIAS_BYTES } from './limits.js';
import { InputError, LimitExceeded } from './problem.js';
import { resolvePlain } from './scalars.js';
import type { Tree } from './tree.js';

/** What one file has used of its limits. */
export interface Usage {
  tokens: number;
  aliasBytes: number;
}

interface Anchored {
  tree: Tree;
  bytes: number;
  depth: number;
}

const STANDARD_TAG = /^tag:yaml\.org,2002:(str|int|float|bool|null|map|seq|timestamp|merge)$/;
/** What a value costs besides its text. */
const VALUE_BYTES = 8;

export const tooDeep = (line: number) => new LimitExceeded(`nests more than ${MAX_DEPTH} levels deep`, line);

/** Resolves one document's scalars, aliases and merge keys. An alias shares its tree, so a bomb is never built. */
export class TreeBuilder {
  private readonly anchors = new Map<string, Anchored>();
  private bytes = 0;
  private deepest = 0;

  constructor(
    private readonly lineAt: (offset: number) => number,
    private readonly usage: Usage,
  ) {}

  build(node: ParsedNode, path: Path = []): Tree {
    const line = this.lineAt(node.range[0]);
    if (isAlias(node)) return this.follow(node, line, path);
    if (path.length > MAX_DEPTH) throw tooDeep(line);
    if (node.tag && node.tag !== '!' && !STANDARD_TAG.test(node.tag)) {
      throw new InputError(`the YAML tag ${node.tag} is not supported`, line, path);
    }

    const before = { bytes: this.bytes, deepest: this.deepest };
    this.bytes += VALUE_BYTES;
    this.deepest = path.length;
    const tree = this.convert(node, line, path);
    if (node.anchor) {
      this.anchors.set(node.anchor, {
        tree,
        bytes: this.bytes - before.bytes,
        depth: this.deepest - path.length,
      });
    }
    this.deepest = Math.max(this.deepest, before.deepest);
    return tree;
  }

  private convert(node: Exclude<ParsedNode, Alias>, line: number, path: Path): Tree {
    if (isMap(node)) return { type: 'map', line, entries: this.entriesOf(node, path) };
    if (isSeq(node)) {
      return {
        type: 'list',
        line,
        items: node.items.map((item, index) => this.build(item, [...path, index])),
      };
    }
    const { source } = node;
    this.bytes += source.length;
    return { type: 'scalar', line, source, value: isText(node) ? source : resolvePlain(source) };
  }

  private follow({ source: name }: Alias, line: number, path: Path): Tree {
    const anchored = this.anchors.get(name);
    if (!anchored)
      throw new InputError(`no anchor &${name} ends before this alias in its document`, line, path);
    this.bytes += anchored.bytes;
    this.usage.aliasBytes += anchored.bytes;
    this.deepest = Math.max(this.deepest, path.length + anchored.depth);
    if (this.deepest > MAX_DEPTH) throw tooDeep(line);
    if (this.usage.aliasBytes > MAX_ALIAS_BYTES) {
      throw new LimitExceeded(`its aliases stand for more than the limit of ${inMib(MAX_ALIAS_BYTES)}`, line);
    }
    return { ...anchored.tree, line };
  }

  private entriesOf(map: YAMLMap.Parsed, path: Path): Map<string, Tree> {
    const own = new Map<string, Tree>();
    const merged: Tree[] = [];
    for (const pair of map.items) {
      const key = this.build(pair.key, path);
      const { line } = key;
      if (key.type !== 'scalar') {
        throw new InputError('a key must be text; is this a template that was never filled in?', line, path);
      }
      const at = [...path, key.source];
      const value: Tree = pair.value
        ? this.build(pair.value, at)
        : { type: 'scalar', line, value: null, source: '' };
      const earlier = own.get(key.source);
      if (earlier) throw new InputError(`duplicate key, first given on line ${earlier.line}`, line, at);
      if (key.source === '<<' && isScalar(pair.key) && !isText(pair.key)) merged.push(value);
      else own.set(key.source, { ...value, line });
    }

    for (const source of merged.flatMap((value) => (value.type === 'list' ? value.items : [value]))) {
      if (source.type !== 'map')
        throw new InputError('"<<" takes a map or a list of maps', source.line, path);
      for (const [key, value] of source.entries) if (!own.has(key)) own.set(key, value);
    }
    return own;
  }
}

function isText({ tag, type }: Scalar): boolean {
  return tag ? tag === '!' || tag.endsWith(':str') : type !== 'PLAIN';
}
