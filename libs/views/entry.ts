import type { FieldDifference, HistoryResponse } from '../gen/drover/v1/controller.js';
import { formatPath } from '../util/field-path.js';
import { listOf } from '../util/text.js';

const LONGEST_VALUE = 120;

/** One line for an entry of `history` or `events`, with the old and new values of what it changed. */
export function describeEntry({
  type,
  summary,
  detail,
  changes,
}: Pick<HistoryResponse, 'type' | 'summary' | 'detail' | 'changes'>): string {
  const [first] = changes;
  const changed = () =>
    type === 'ReplicasChanged'
      ? `${summary} (was ${first?.beforeJson})`
      : listOf(changes.map(describeChange), '; ');
  return [first ? changed() : summary, detail].filter(Boolean).join(': ');
}

function describeChange({ path, beforeJson, afterJson }: FieldDifference): string {
  const shown = (json: string) =>
    json.length > LONGEST_VALUE ? `${json.slice(0, LONGEST_VALUE)}...` : json || '<none>';
  return `${formatPath(path)}: ${shown(beforeJson)} -> ${shown(afterJson)}`;
}
