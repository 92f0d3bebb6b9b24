import { UserError } from '../../libs/util/errors.js';
import { canonicalJson } from '../../libs/util/json.js';
import { type Controller, withController } from '../client/controller.js';
import { noteNoneFound, readTargets, selectObjects } from '../client/select.js';
import type { ServedObject } from '../client/served.js';
import { isNamed, type Target } from '../client/targets.js';
import { printData } from '../output/data.js';
import { objectTables, qualifiedName } from '../output/objects.js';
import { print, printStyled } from '../terminal.js';
import { type GetOptions, styleOf } from './get-options.js';
import { watchObjects } from './get-watch.js';
import { sortedBy } from './sort.js';

export async function runGet(args: string[], options: GetOptions): Promise<void> {
  const { sortBy, watch, watchOnly } = options;
  if (options.outputWatchEvents && !watch && !watchOnly)
    throw new UserError('--output-watch-events needs --watch');
  const targets = await readTargets(args, options);
  await withController(options, async (controller) => {
    if (watch || watchOnly) return watchObjects(controller, targets, options);
    const objects = await selectObjects(asAsked(controller, options), targets, options);
    await show(sortBy ? sortedBy(objects, sortBy) : objects, targets, options);
  });
}

function asAsked(controller: Controller, { at, output, sortBy }: GetOptions): Controller {
  const brief = output !== 'json' && output !== 'yaml' && !sortBy;
  return {
    ...controller,
    get: (request, call) => controller.get({ ...request, at }, call),
    listObjects: (request, call) => controller.listObjects({ ...request, at, brief }, call),
  };
}

async function show(objects: ServedObject[], targets: Target[], options: GetOptions): Promise<void> {
  const { output } = options;
  if (output === 'json' || output === 'yaml') {
    const list = { apiVersion: 'v1', items: objects, kind: 'List', metadata: { resourceVersion: '' } };
    const data = targets.length === 1 && targets.every(isNamed) ? objects[0] : list;
    // Sorted keys, as kubectl prints them, keep the diff between two exports small.
    if (data) await printData(JSON.parse(canonicalJson(data)), output);
  } else if (output === 'name') {
    for (const { kind, metadata } of objects) print(qualifiedName(kind, metadata.name));
  } else if (objects.length === 0) {
    noteNoneFound(targets, options);
  } else {
    printStyled(objectTables(objects, styleOf(targets, options), options.at ?? Date.now()));
  }
}
