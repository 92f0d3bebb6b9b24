import { isJsonObject, jsonEqual, valueAt } from '../../libs/util/json.js';
import { listOf } from '../../libs/util/text.js';
import { withController } from '../client/controller.js';
import type { GlobalOptions } from '../options.js';
import { printData } from '../output/data.js';
import { formatTable } from '../output/table.js';
import { printLines, warn } from '../terminal.js';
import { compactionNote, findRevision, readRevisions, readSet } from './set.js';

interface HistoryOptions extends GlobalOptions {
  revision?: number;
  output?: 'json' | 'yaml';
}

export function runRolloutHistory(args: string[], options: HistoryOptions): Promise<void> {
  return withController(options, async (controller) => {
    const revisions = await readRevisions(controller, await readSet(controller, args, options));
    if (options.revision)
      return printData(
        JSON.parse(findRevision(revisions, options.revision).templateJson),
        options.output ?? 'yaml',
      );

    const entries = revisions.map(({ number, time, actor, changeCause, compacted, templateJson }) => ({
      revision: number,
      time: new Date(time).toISOString(),
      actor,
      changeCause,
      compacted,
      template: JSON.parse(templateJson),
    }));
    const note = compactionNote(revisions);
    if (note) warn(note);
    if (options.output) return printData(entries, options.output);
    const rows = entries.map(({ revision, time, actor, changeCause, compacted, template }, index) => [
      String(revision),
      compacted ? `before ${time}` : time,
      actor || '<unknown>',
      index > 0 ? listOf(changedFields(entries[index - 1]?.template, template)) : '-',
      changeCause || '<none>',
    ]);
    printLines(formatTable([['REVISION', 'TIME', 'ACTOR', 'CHANGED', 'CHANGE-CAUSE'], ...rows]));
  });
}

/** The paths at which two templates differ, without the start that most of them share. */
function changedFields(before: unknown, after: unknown, path: string[] = []): string[] {
  if (jsonEqual(before, after)) return [];
  const keys = [before, after].flatMap((each) => (isJsonObject(each) ? Object.keys(each) : []));
  if (keys.length === 0) return [path.join('.').replace(/^spec\.providerSpec\.value\./, '')];
  return [...new Set(keys)].flatMap((key) =>
    changedFields(valueAt(before, key), valueAt(after, key), [...path, key]),
  );
}
