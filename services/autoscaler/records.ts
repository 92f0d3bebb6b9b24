// Keeps the log's record of each set in step with the state of the cluster.

import type { ResizeOrder } from '../../libs/gen/drover/v1/scaling.js';
import type { DomainEvent } from '../../libs/model/common/events.js';
import type { Fleet } from '../../libs/model/fleet/fleet.js';
import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { jsonEqual } from '../../libs/util/json.js';
import { describeAbsence } from '../../libs/views/autoscaler-summary.js';
import { type DecisionBuilder, scalingEvent } from './decision.js';
import type { SetState } from './state/groups.js';
import { hasChanged } from './state/shape.js';
import type { World } from './world.js';

const ORDER_LIFE_MS = 60_000;

/** True while an order is neither carried out nor dropped. Nothing new is decided then, since its Nodes do not count yet. */
export function followOrders({ fleet, now, observeOnly }: World, decision: DecisionBuilder): boolean {
  let outstanding = false;
  for (const { ref, order } of Object.values(autoscalerOf(fleet).sets)) {
    const set = fleet.machineSet(ref);
    if (!set) decision.record('setForgotten', { machineSet: ref });
    if (!order || set?.generation !== order.generation) continue;
    outstanding = true;
    const stale = observeOnly || now - order.at > ORDER_LIFE_MS;
    if (stale) decision.record('orderDropped', { machineSet: ref });
    else decision.act({ type: 'resize', order });
  }
  return outstanding;
}

/** Nothing, if another order has taken its place. */
export function dropRefused(
  { machineSet, generation, to, victims }: ResizeOrder,
  fleet: Fleet,
): DomainEvent[] {
  if (!machineSet) return [];
  const order = autoscalerOf(fleet).sets[machineSet.uid]?.order;
  const outstanding =
    order?.generation === generation &&
    order.to === to &&
    jsonEqual(order.victims, victims) &&
    fleet.machineSet(machineSet)?.generation === generation;
  return outstanding ? [scalingEvent('orderDropped', { machineSet })] : [];
}

export function recordFindings(
  { set, bounds, record, sizes, backoff, sizeBackoffs, members }: SetState,
  decision: DecisionBuilder,
): void {
  for (const { deadline } of members) if (deadline) decision.hasPassed(deadline);
  if (!bounds) return;
  if (backoff) decision.hasPassed(backoff.until);
  if (backoff && backoff !== record?.backoff)
    decision.record('setBackedOff', { ...backoff, machineSet: set.ref });
  for (const each of sizeBackoffs) decision.record('sizeBackedOff', { ...each, machineSet: set.ref });
  for (const { until } of Object.values(record?.sizeBackoffs ?? {})) decision.hasPassed(until);
  const { absence } = sizes;
  if (absence && absence !== record?.absence)
    decision.record('absenceNoted', { ...absence, machineSet: set.ref });
  if (absence && absence.keys.length > 0 && !decision.hasPassed(absence.until))
    decision.problems.push(`MachineSet ${set.ref.name}: ${describeAbsence(absence)}`);
  for (const [instanceType, seen] of sizes.seen()) {
    if (!hasChanged(seen, sizes.recorded(instanceType))) continue;
    const shape = { ...seen, machineSet: set.ref };
    if (instanceType) decision.record('sizeShapeLearned', { instanceType, shape });
    else decision.record('nodeShapeLearned', shape);
  }
}
