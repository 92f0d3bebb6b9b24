// What `history` and `events` share.
import type { HistoryResponse } from '../../libs/gen/drover/v1/controller.js';
import { formatPath } from '../../libs/util/field-path.js';
import { type Span, toned } from '../style.js';

export const timeOf = ({ time }: HistoryResponse) => new Date(time).toISOString();

export function typeCell({ type, call }: HistoryResponse): Span {
  const isBad = call?.outcome === 'failure' || /(Failed|Lost|Blocked|Refused)$/.test(type);
  return toned(isBad ? 'bad' : undefined, type);
}

export function entryData(entry: HistoryResponse) {
  const parsed = (json: string): unknown => (json ? JSON.parse(json) : undefined);
  const changes = entry.changes.map(({ path, beforeJson, afterJson }) => ({
    path: formatPath(path),
    before: parsed(beforeJson),
    after: parsed(afterJson),
  }));
  return { ...entry, time: timeOf(entry), changes: changes.length > 0 ? changes : undefined };
}
