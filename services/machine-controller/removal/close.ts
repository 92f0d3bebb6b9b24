// When a grant gives its places back.

import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import { grantOf, placeHoldersOf, removalsOf } from '../../../libs/model/queries/removals.js';
import { type Grant, removalEvent } from '../../../libs/model/removal/state.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { groupBy } from '../../../libs/util/collections.js';
import { isAvailable } from '../node/availability.js';
import type { World } from '../shell/decision.js';
import { BYTES_OF, MOST_IN_A_PASS, thoseThatFit } from './commit-size.js';
import { earliest } from './proposer.js';

/** A replacement is created after its grant, but by a replica whose clock may be behind. */
const CLOCK_SKEW_MS = 60_000;

export function closeGrants(world: World): Decision {
  const { fleet, now } = world;
  const closed: [Grant, string][] = [];
  const awaiting: Grant[] = [];
  for (const grant of Object.values(removalsOf(fleet).grants)) {
    const machine = fleet.machine(grant.machine);
    if (machine && !machine.deletion) {
      if (!grantOf(machine, fleet) && !machine.drain) closed.push([grant, 'it stays']);
    } else if (grant.reason === RemovalReason.DELETION) {
      // The grant is what lets its drain begin.
      if (!machine) closed.push([grant, 'it is gone']);
    } else if (grant.replacementTimeoutMs === 0 || grant.replaceFirst) closed.push([grant, 'it is deleted']);
    else if (replacementDeadline(grant, fleet) <= now) closed.push([grant, 'its replacement has timed out']);
    else awaiting.push(grant);
  }
  for (const [setUid, grants] of groupBy(awaiting, (grant) => grant.setUid)) {
    const owed = replacementsOwed(setUid, grants, fleet);
    // A set's Machines are alike, so it only matters how many are ready. In doubt a place stays taken.
    const inOrder = grants.toSorted((a, b) => b.chargedTo.length - a.chargedTo.length || b.serial - a.serial);
    for (const grant of inOrder.slice(owed)) closed.push([grant, 'its set is whole again']);
  }
  const closures = closed
    .slice(0, MOST_IN_A_PASS)
    .map(([{ machine }, outcome]) => removalEvent('removalClosed', { machine, outcome }));
  return {
    events: thoseThatFit(closures, BYTES_OF.closures),
    wakeAt: earliest(awaiting.map((grant) => replacementDeadline(grant, fleet))),
  };
}

/** The time starts again after an outage of the cluster, or a spell in which Drover only observed. */
export function replacementDeadline({ grantedAt, replacementTimeoutMs }: Grant, fleet: Fleet): number {
  return Math.max(grantedAt, fleet.cluster().reachedAt, resumedAt(fleet)) + replacementTimeoutMs;
}

function replacementsOwed(setUid: string, grants: Grant[], fleet: Fleet): number {
  const owner = fleet.withUid(setUid);
  if (owner?.type !== 'machineSet' || owner.state.deletion) return 0;
  const set = owner.state;
  const since = Math.min(...grants.map(({ grantedAt }) => grantedAt)) - CLOCK_SKEW_MS;
  const members = placeHoldersOf(set, fleet);
  const starting = members.filter(
    (each) => each.createdAt >= since && !each.node?.wasEverReady && !isAvailable(each, set, fleet),
  );
  return Math.max(0, set.spec.replicas - members.length) + starting.length;
}
