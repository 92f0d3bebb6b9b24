// What a process has folded besides the fleet, as lines of JSON, so that no line takes long to write.
import { chunks } from '../util/collections.js';

const ITEMS_PER_LINE = 500;

/** The lists must not change afterwards. */
export function* linesOf(lists: Record<string, readonly unknown[]>): Generator<Uint8Array> {
  for (const [name, list] of Object.entries(lists))
    for (const items of list.length > 0 ? chunks(list, ITEMS_PER_LINE) : [[]])
      yield Buffer.from(`${JSON.stringify([name, items])}\n`);
}

export function listsIn<Lists>(data: Uint8Array): Lists {
  const lists: Record<string, unknown[]> = {};
  const bytes = Buffer.from(data.buffer, data.byteOffset, data.length);
  for (
    let start = 0, end = bytes.indexOf('\n');
    end >= 0;
    start = end + 1, end = bytes.indexOf('\n', start)
  ) {
    const [name, items]: [string, unknown[]] = JSON.parse(bytes.toString('utf8', start, end));
    lists[name] ??= [];
    lists[name].push(...items);
  }
  return lists as Lists;
}
