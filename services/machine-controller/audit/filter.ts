import type { ListEventsRequest } from '../../../libs/gen/drover/v1/audit.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { HistoryResponse } from '../../../libs/gen/drover/v1/controller.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import { type Aggregate, SUBJECT_KINDS } from '../../../libs/model/fleet/kinds.js';
import { matches, parseSelector } from '../../../libs/resources/selector.js';
import { nearestName } from '../../../libs/schema/nearest.js';
import { UserError } from '../../../libs/util/errors.js';
import { labelsOf } from '../../../libs/views/machine.js';
import { EVENT_TYPES } from '../../../libs/views/summary.js';

export type Filter = ReturnType<typeof filterOf>;

function kindNamed(text: string): string {
  const kind = SUBJECT_KINDS.find((each) => each.toLowerCase() === text.toLowerCase());
  if (kind) return kind;
  const nearest = nearestName(text, SUBJECT_KINDS);
  const hint = nearest ? `the nearest is "${nearest}", and ` : '';
  throw new UserError(`the log has no kind "${text}"; ${hint}there are ${SUBJECT_KINDS.join(', ')}`);
}

const TYPES = [...EVENT_TYPES, 'CloudCall', 'WriteRefused', 'HistoryCompacted'];

function typeNamed(text: string): string {
  const type = TYPES.find((each) => each.toLowerCase() === text.toLowerCase());
  if (type) return type;
  const nearest = nearestName(text, TYPES);
  throw new UserError(`no event has the type "${text}"${nearest ? `; the nearest is "${nearest}"` : ''}`);
}

const allows = (list: string[], item: string) => list.length === 0 || list.includes(item);

export function filterOf(request: ListEventsRequest) {
  const { since, until, namespace, actors, labelSelector } = request;
  const kinds = [...new Set(request.kinds.map(kindNamed))];
  const types = request.types.map(typeNamed);
  const selector = labelSelector.trim() ? parseSelector(labelSelector) : undefined;
  return {
    kinds,
    byLabel: selector !== undefined,
    takesObject: (object: ObjectRef | undefined) =>
      allows(kinds, object?.kind ?? '') && (!namespace || object?.namespace === namespace),
    takesOrigin: ({ time, actor }: Pick<HistoryResponse, 'time' | 'actor'>) =>
      time >= since && (until === 0 || time <= until) && allows(actors, actor),
    takesType: ({ type }: Pick<HistoryResponse, 'type'>) => allows(types, type),
    takesLabelsOf(aggregate: Aggregate | undefined): boolean {
      const labels =
        aggregate?.type === 'machine' ? labelsOf(aggregate.state) : resourceOf(aggregate)?.labels;
      return !selector || (labels !== undefined && matches(selector, labels));
    },
  };
}
