// Keeps the log's record of each set in step with what the survey found.

import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { jsonEqual } from '../../libs/util/json.js';
import type { Draft } from './draft.js';
import type { Snapshot } from './snapshot.js';
import type { SetSurvey } from './survey/groups.js';

const ORDER_LIFE_MS = 60_000;

/** True while an order is neither carried out nor dropped. Nothing new is decided then, since its Nodes do not count yet. */
export function followOrders({ fleet, now, observeOnly, refusedOrders }: Snapshot, draft: Draft): boolean {
  let outstanding = false;
  for (const { ref, order } of Object.values(autoscalerOf(fleet).sets)) {
    const set = fleet.machineSet(ref);
    if (!set) draft.record('setForgotten', { machineSet: ref });
    if (!order || set?.generation !== order.generation) continue;
    outstanding = true;
    const stale = observeOnly || refusedOrders.has(ref.uid) || now - order.at > ORDER_LIFE_MS;
    if (stale) draft.record('orderDropped', { machineSet: ref });
    else draft.act({ type: 'resize', order });
  }
  return outstanding;
}

export function recordFindings(
  { set, bounds, record, shape, backoff, members }: SetSurvey,
  draft: Draft,
): void {
  for (const { deadline } of members) if (deadline) draft.hasPassed(deadline);
  if (!bounds) return;
  if (backoff) draft.hasPassed(backoff.until);
  if (backoff && backoff !== record?.backoff)
    draft.record('setBackedOff', { ...backoff, machineSet: set.ref });
  // Nodes of one set differ by a few bytes and labels, which is not worth a commit.
  const gist = (of: typeof shape) =>
    of && [
      of.templateKey,
      of.allocatable.cpu,
      Object.keys(of.allocatable).sort(),
      Object.keys(of.labels).sort(),
    ];
  if (shape && !jsonEqual(gist(shape), gist(record?.shape)))
    draft.record('nodeShapeLearned', { ...shape, machineSet: set.ref });
}
