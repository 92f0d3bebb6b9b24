import { readFileSync } from 'node:fs';
import { join, posix } from 'node:path';
import { deletionsOutsideRemoval } from './deletion-rule.js';
import { filesIn } from './files.js';

const CHECKED = ['cli', 'libs', 'services'];
const CONTROLLER = 'services/machine-controller';
const GENERATED = 'libs/gen/';
const CLOUD_SDK = /^(@aws-sdk\/|@smithy\/|@azure(-rest)?\/|aws-sdk(\/|$))/;
const IMPORT = /(?<![\w.'"-])(?:from|import|require)\s*\(?\s*['"`]([^'"`\n]+)['"`]/g;

const isTest = (path) => /\.(test|fixture)\.ts$/.test(path);

/** Each folder under services/ is a part of its own, so a new service needs no new rule. */
const partOf = (path) => path.split('/', path.startsWith('services/') ? 2 : 1).join('/');

/** A relative import is given as the path of its source from the root, and a package by its name. */
function importsOf(path, text) {
  return [...text.matchAll(IMPORT)].map(([, specifier]) =>
    specifier.startsWith('.')
      ? { file: posix.join(posix.dirname(path), specifier).replace(/\.js$/, '.ts') }
      : { name: specifier },
  );
}

function mayImport(path, file) {
  const target = partOf(file);
  if (isTest(file) || target === 'test')
    return isTest(path) && (target === 'test' || mayUsePart(path, target));
  return mayUsePart(path, target);
}

const mayUsePart = (path, part) => [partOf(path), 'libs', 'package.json'].includes(part);

/** Follows the controller's imports through libs too. */
function cloudSdksInController(imports) {
  const reached = new Set([...imports.keys()].filter((path) => partOf(path) === CONTROLLER && !isTest(path)));
  const found = [];
  for (const path of reached) {
    for (const { file, name } of imports.get(path) ?? []) {
      if (file) reached.add(file);
      else if (CLOUD_SDK.test(name)) found.push(`${path} brings the cloud SDK ${name} into the controller`);
    }
  }
  return found;
}

/** The entries of the two paths' nearest common folder that lead to them. A folder ends in a slash. */
function siblingsOf(path, other) {
  const [ours, theirs] = [path, other].map((each) => each.split(/(?<=\/)/));
  const depth = ours.findIndex((part, index) => part !== theirs[index]) + 1;
  return [ours, theirs].map((parts) => parts.slice(0, depth).join(''));
}

/** What each file or folder imports among its siblings, with one import as the example. */
function siblingGraph(imports) {
  const graph = new Map();
  for (const [path, targets] of imports) {
    if (isTest(path) || path.startsWith(GENERATED)) continue;
    for (const { file } of targets.filter(({ file }) => file)) {
      const [from, to] = siblingsOf(path, file);
      graph.set(from, (graph.get(from) ?? new Map()).set(to, `${path} imports ${file}`));
    }
  }
  return graph;
}

/** For each folder that leads back to itself, the shortest way. */
function folderCycles(imports) {
  const graph = siblingGraph(imports);
  const folders = [...graph.keys()].filter((entry) => entry.endsWith('/'));
  return folders.flatMap((folder) => {
    const ways = new Map([[folder, []]]);
    for (const [from, way] of ways) {
      for (const [to, example] of graph.get(from) ?? []) {
        if (to === folder) return `${folder} is in a cycle: ${[...way, example].join(', and ')}`;
        if (!ways.has(to)) ways.set(to, [...way, example]);
      }
    }
    return [];
  });
}

/** One line for each import in the project at `root` that breaks the rule. */
export function violations(root) {
  const paths = CHECKED.flatMap((top) => filesIn(join(root, top)).map((path) => `${top}/${path}`));
  const sources = paths.filter((path) => /\.[cm]?[jt]sx?$/.test(path));
  // An import names a .tsx file as it does a .ts file.
  const texts = sources.map((path) => [path.replace(/x$/, ''), readFileSync(join(root, path), 'utf8')]);
  const imports = new Map(texts.map(([path, text]) => [path, importsOf(path, text)]));
  const ownSource = texts.filter(([path]) => !isTest(path) && !path.startsWith(GENERATED));
  const crossings = [...imports].flatMap(([path, targets]) =>
    targets
      .filter(({ file }) => file && !mayImport(path, file))
      .map(({ file }) => `${path} may not import ${file}`),
  );
  return [
    ...crossings,
    ...cloudSdksInController(imports),
    ...folderCycles(imports),
    ...deletionsOutsideRemoval(ownSource),
  ];
}
