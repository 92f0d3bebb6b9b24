import { canonicalJson } from '../../libs/util/json.js';
import { type Controller, withController } from '../client/controller.js';
import { noteNoneFound, readTargets, selectObjects } from '../client/select.js';
import type { ServedObject } from '../client/served.js';
import { isNamed, type Target } from '../client/targets.js';
import type { SelectOptions } from '../options.js';
import { printData } from '../output/data.js';
import { formatTables, qualifiedName } from '../output/objects.js';
import { print, printLines } from '../terminal.js';

interface GetOptions extends SelectOptions {
  output?: 'wide' | 'json' | 'yaml' | 'name';
  headers: boolean;
  at?: number;
}

export async function runGet(args: string[], options: GetOptions): Promise<void> {
  const targets = await readTargets(args, options);
  await withController(options, async (controller) => {
    await show(await selectObjects(asOf(controller, options.at), targets, options), targets, options);
  });
}

function asOf(controller: Controller, at: number | undefined): Controller {
  return {
    ...controller,
    get: (request, call) => controller.get({ ...request, at }, call),
    listObjects: (request, call) => controller.listObjects({ ...request, at }, call),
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
    const style = {
      wide: output === 'wide',
      headers: options.headers,
      withNamespace: options.allNamespaces ?? false,
      withKind: new Set(targets.map(({ kind }) => kind)).size > 1,
    };
    printLines(formatTables(objects, style, options.at ?? Date.now()));
  }
}
