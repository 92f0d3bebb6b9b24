// `get -w`: the objects, and then each again when it changes.
import type { KindName } from '../../libs/resources/kinds.js';
import { groupBy } from '../../libs/util/collections.js';
import { canonicalJson } from '../../libs/util/json.js';
import type { Controller } from '../client/controller.js';
import { selectObjects } from '../client/select.js';
import type { ServedObject } from '../client/served.js';
import type { Target } from '../client/targets.js';
import { keepLooking } from '../client/watch.js';
import { printData } from '../output/data.js';
import { headerOf, qualifiedName, rowOf } from '../output/objects.js';
import { tableLines } from '../output/table.js';
import { textOf } from '../style.js';
import { note, print, printStyled } from '../terminal.js';
import { type GetOptions, styleOf } from './get-options.js';
import { sortedBy } from './sort.js';

const PAUSE_MS = 200;

interface WatchEvent {
  type: 'ADDED' | 'MODIFIED' | 'DELETED';
  object: ServedObject;
}

export async function watchObjects(
  controller: Controller,
  targets: Target[],
  options: GetOptions,
): Promise<void> {
  const { output, sortBy } = options;
  const style = styleOf(targets, options);
  const widths = new Map<KindName, number[]>();
  const isData = output === 'json' || output === 'yaml';
  // A row that reads as before is no news. With a fixed time, an age does not count as a change.
  const likeness = (object: ServedObject) =>
    isData || output === 'name' ? JSON.stringify(object) : rowOf(object, style, 0).map(textOf).join('\t');
  let shown: Map<string, { object: ServedObject; likeness: string }> | undefined;
  let seen: number | undefined;

  async function show(events: WatchEvent[]): Promise<void> {
    if (isData) {
      for (const event of events) {
        if (output === 'yaml') print('---');
        await printData(JSON.parse(canonicalJson(options.outputWatchEvents ? event : event.object)), output);
      }
    } else if (output === 'name') {
      for (const { object } of events) print(qualifiedName(object.kind, object.metadata.name));
    } else {
      for (const [kind, ofKind] of groupBy(events, ({ object }) => object.kind)) showRows(kind, ofKind);
    }
  }

  function showRows(kind: KindName, events: WatchEvent[]): void {
    const lead = (cell: string) => (options.outputWatchEvents ? [cell.padEnd('MODIFIED'.length)] : []);
    const header = style.headers && !widths.has(kind) ? [[...lead('EVENT'), ...headerOf(kind, style)]] : [];
    widths.set(kind, widths.get(kind) ?? []);
    const rows = events.map(({ type, object }) => [...lead(type), ...rowOf(object, style, Date.now())]);
    printStyled(tableLines([...header, ...rows], widths.get(kind)));
    if (options.outputWatchEvents) return;
    for (const { type, object } of events)
      if (type === 'DELETED')
        note(`${qualifiedName(kind, object.metadata.name)} is gone, or no longer matches`);
  }

  // A name that is wrong from the start is an error, but one that goes meanwhile is only news.
  await selectObjects(
    controller,
    targets.filter((target) => 'name' in target),
    options,
  );
  if (process.exitCode) return;
  await keepLooking(PAUSE_MS, async () => {
    const { version } = await controller.getLogState({});
    if (version === seen) return;
    const found = await selectObjects(controller, targets, { ignoreNotFound: true });
    const objects = sortBy && !shown ? sortedBy(found, sortBy) : found;
    const now = new Map(
      objects.map((object) => [object.metadata.uid, { object, likeness: likeness(object) }]),
    );
    const events: WatchEvent[] = [];
    for (const [uid, { object }] of shown ?? []) if (!now.has(uid)) events.push({ type: 'DELETED', object });
    for (const [uid, each] of now) {
      const before = shown?.get(uid);
      if (before?.likeness !== each.likeness)
        events.push({ type: before ? 'MODIFIED' : 'ADDED', object: each.object });
    }
    if (shown || !options.watchOnly) await show(events);
    [shown, seen] = [now, version];
  });
}
