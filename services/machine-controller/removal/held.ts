// Puts on record which removals wait, for those who only read the log.

import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { RemovalLimit } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Limit } from '../../../libs/model/queries/limit.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import { removalEvent } from '../../../libs/model/removal/state.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { jsonEqual } from '../../../libs/util/json.js';
import type { World } from '../shell/decision.js';
import { earliest, type Proposed } from './proposer.js';

/** Replicas can disagree for a while, by their clocks or their views of the Nodes. They then take turns slowly. */
const STANDS_FOR_MS = 3000;

/** `full` is the limit that has no room for the proposal. */
export function recordHolds(
  rulings: { proposal: Proposed; full?: Limit }[],
  { fleet, cluster, now }: World,
): Decision {
  const { held } = removalsOf(fleet);
  const proposed = new Set(rulings.map(({ proposal }) => proposal.machine.uid));
  // A replica that is cut off from the cluster proposes less than the others.
  const isBlind = cluster.attached && !cluster.fresh && !fleet.cluster().outage;
  const stands = (ref: ObjectRef) => fleet.machine(ref) !== undefined && !fleet.machine(ref)?.deletion;
  const withdrawals = Object.values(held)
    .filter(({ machine }) => !proposed.has(machine.uid) && !(isBlind && stands(machine)))
    .map(({ machine }) => ({ machine, event: removalEvent('removalWithdrawn', { machine }) }));
  const holds = rulings.flatMap(({ proposal, full }) => {
    const known = held[proposal.machine.uid];
    const limit = full && RemovalLimit.create(full);
    const isKnown = known?.reason === proposal.reason && jsonEqual(known.limit, limit);
    return limit && !isKnown
      ? { machine: proposal.machine, event: removalEvent('removalHeld', { proposal, limit }) }
      : [];
  });
  const changes = [...withdrawals, ...holds].map(({ machine, event }) => {
    const known = (proposed.has(machine.uid) || stands(machine)) && held[machine.uid];
    return { event, dueAt: known ? known.changedAt + STANDS_FOR_MS : 0 };
  });
  return {
    events: changes
      .flatMap(({ event, dueAt }) => (dueAt <= now ? event : []))
      .slice(0, MAX_OBJECTS_PER_MESSAGE),
    wakeAt: earliest(changes.map(({ dueAt }) => dueAt).filter((time) => time > now)),
  };
}
