// Reads the file, and takes the pull secret out before anything can quote it.
import type { Json, Path } from '../../libs/util/json.js';
import { decode } from '../input/decode.js';
import { parseDocuments } from '../input/parse.js';
import { InputError } from '../input/problem.js';
import { childOf, lineOf, type Tree, toJson } from '../input/tree.js';

const SECRET_KEY = /^(?:pull[-_]?secret|auths)$/i;
const SECRET_TEXT = /pull[-_]?secret\W?\s*:|\bauths?\W{1,2}\s*:/i;
const TOP_LEVEL_KEY = /^[A-Za-z]{1,40}:(?:\s|$)/;
const NOT_TEXT = /^(?:replicas|size|iops|throughput|diskSizeGB|encryptionAtHost)$/;

export interface Document {
  value: Json;
  lineOf(path: Path): number;
}

/** Throws an InputError. The pull secret is left as an empty text, wherever it stands. */
export function readDocument(bytes: Uint8Array): Document {
  const text = decode(bytes);
  const documents = parseDocuments(text);
  for (const each of documents) if (each instanceof InputError) throw withoutSecret(each, text);
  const [tree, second] = documents as Tree[];
  if (second) throw new InputError('holds a second document; give one install-config', second.line);
  if (tree?.type !== 'map') throw new InputError('is not an install-config, which is a map', tree?.line);

  const secret = childOf(tree, 'pullSecret');
  const isText = (path: Path) => path.includes('userTags') || !NOT_TEXT.test(String(path.at(-1)));
  return {
    value: toJson(scrub(tree, new Set(secret && textsIn(secret)), []), isText),
    lineOf: (path) => lineOf(tree, path),
  };
}

/** A parser's message may quote the line, so none is shown from the pull secret down to the next field. */
function withoutSecret({ message, line = 0, path }: InputError, text: string): InputError {
  const above = text.split('\n').slice(0, line);
  const opener = above.findLast((each) => SECRET_TEXT.test(each) || TOP_LEVEL_KEY.test(each)) ?? '';
  if (SECRET_TEXT.test(opener) || path.some((key) => SECRET_KEY.test(String(key))))
    return new InputError(
      'not valid YAML at or after the pull secret; put it on one line, in single quotes',
      line,
    );
  return new InputError(message.replace(', so this document is skipped', ''), line, path);
}

/** Short texts are left out, since `{}` or `x` as a stand-in would match by chance. */
function textsIn(tree: Tree): string[] {
  if (tree.type === 'scalar') return tree.source.length > 15 ? [tree.source] : [];
  return [...(tree.type === 'list' ? tree.items : tree.entries.values())].flatMap(textsIn);
}

/** Bad indentation or an alias can put the secret into a field that is printed, such as a tag. */
function scrub(tree: Tree, secrets: Set<string>, path: Path): Tree {
  const { line } = tree;
  const blank: Tree = { type: 'scalar', line, value: '', source: '' };
  const holdsSecret = (text: string) => secrets.has(text) || SECRET_TEXT.test(text);
  const inTags = path.includes('userTags');
  if (SECRET_KEY.test(String(path.at(-1))) || (tree.type === 'scalar' && holdsSecret(tree.source))) {
    if (inTags) throw new InputError('a tag holds the pull secret; check the indentation', line);
    return blank;
  }
  // A tag with no value is an empty one.
  if (tree.type === 'scalar') return tree.value === null && path.at(-2) === 'userTags' ? blank : tree;
  if (tree.type === 'list')
    return { ...tree, items: tree.items.map((item, index) => scrub(item, secrets, [...path, index])) };
  const entries = [...tree.entries].filter(([key]) => !holdsSecret(key));
  return {
    ...tree,
    entries: new Map(entries.map(([key, child]) => [key, scrub(child, secrets, [...path, key])])),
  };
}
