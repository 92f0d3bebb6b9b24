import { isReadAsText } from '../../libs/resources/text-fields.js';
import { isJsonObject, type Json, type Path } from '../../libs/util/json.js';
import { decode } from './decode.js';
import { expandPath, readBytes, STANDARD_INPUT } from './files.js';
import { parseDocuments } from './parse.js';
import { InputError, type Problem } from './problem.js';
import { childOf, lineOf, type Tree, textOf, toJson } from './tree.js';

export interface InputObject {
  value: Json;
  /** Says where in the file a finding about this object belongs. */
  locate(finding: { path: Path; message: string }): Problem;
}

interface Input {
  objects: InputObject[];
  problems: Problem[];
}

/** Reads all that the `-f` flags name. A faulty file or document costs only itself. */
export async function readInput(paths: string[], recursive: boolean): Promise<Input> {
  const inputs: Input[] = [];
  for (const path of new Set(paths)) {
    const files = await expandPath(path, recursive).catch((error) => {
      inputs.push(faulty(path, error));
      return [];
    });
    for (const file of files) {
      const name = file === STANDARD_INPUT ? 'STDIN' : file;
      inputs.push(
        await readBytes(file).then(
          (bytes) => parseFile(name, bytes),
          (error) => faulty(name, error),
        ),
      );
    }
  }
  return combine(inputs);
}

export function parseFile(file: string, bytes: Uint8Array): Input {
  try {
    const documents = parseDocuments(decode(bytes));
    return combine(
      documents.map((each) => (each instanceof InputError ? faulty(file, each) : objectsIn(file, each))),
    );
  } catch (error) {
    return faulty(file, error);
  }
}

/** `implied` is the type that the items of a MachineSetList or the like may leave out. */
function objectsIn(file: string, tree: Tree, implied?: { apiVersion: string; kind: string }): Input {
  if (tree.type === 'list') return combine(tree.items.map((item) => objectsIn(file, item, implied)));

  const kind = textOf(tree, 'kind') || (implied?.kind ?? '');
  const items = childOf(tree, 'items');
  if (kind.endsWith('List') && items) {
    if (items.type === 'scalar' && items.value === null) return combine([]);
    if (items.type !== 'list') return faulty(file, new InputError('must be a list', items.line, ['items']));
    const itemType = { apiVersion: textOf(tree, 'apiVersion'), kind: kind.slice(0, -'List'.length) };
    return objectsIn(file, items, itemType.kind ? itemType : undefined);
  }

  const metadata = childOf(tree, 'metadata');
  const name = textOf(metadata, 'name') || textOf(metadata, 'generateName');
  const object = `${kind.slice(0, 63)} ${name.slice(0, 253)}`.trim();
  const locate: InputObject['locate'] = ({ path, message }) => ({
    file,
    line: lineOf(tree, path),
    object,
    path,
    message,
  });
  try {
    // A Secret is refused later, and no complaint about its values may quote them.
    const value = toJson(tree, (path) => kind === 'Secret' || isReadAsText(kind, path));
    return {
      objects: [{ value: isJsonObject(value) ? { ...implied, ...value } : value, locate }],
      problems: [],
    };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { objects: [], problems: [locate(error)] };
  }
}

function faulty(file: string, error: unknown): Input {
  if (!(error instanceof InputError)) throw error;
  return { objects: [], problems: [{ file, line: error.line, path: error.path, message: error.message }] };
}

function combine(inputs: Input[]): Input {
  return {
    objects: inputs.flatMap(({ objects }) => objects),
    problems: inputs.flatMap(({ problems }) => problems),
  };
}
