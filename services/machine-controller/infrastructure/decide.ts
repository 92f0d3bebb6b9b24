// A deleted Infrastructure stays while something is still to be removed with it. Without its endpoints
// a deletion would ask another cloud, and take that one's NotFound for the end.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { event } from '../../../libs/model/common/events.js';
import { controllerOf, type Resource } from '../../../libs/model/common/resource.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { followOwner } from '../machine/owner.js';
import { APPLY_GRACE_MS } from '../network/machines.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';

export const USED_BY_NETWORKS = 'drover.dev/used-by-networks';
export const USED_BY_MACHINES = 'drover.dev/used-by-machines';

export function decideInfrastructure(infrastructure: Resource, { fleet, now }: World): Decision {
  const { finalizers, deletion } = infrastructure;
  // It may come first in a file, whose Machines and sets are then about to be deleted too.
  const graceEndsAt = deletion ? deletion.at + APPLY_GRACE_MS : Number.POSITIVE_INFINITY;
  const inGrace = now < graceEndsAt;
  const needs = new Map([
    [USED_BY_NETWORKS, fleet.count('Network') > 0],
    [
      USED_BY_MACHINES,
      inGrace ? fleet.count('Machine') > 0 : fleet.machines().some((each) => isGoing(each, fleet)),
    ],
  ]);
  const kept = finalizers.filter((finalizer) => needs.get(finalizer) !== false);
  const added = [...needs.keys()].filter((each) => !deletion && needs.get(each) && !kept.includes(each));
  if (kept.length < finalizers.length || added.length > 0)
    return { events: [event('finalizersChanged', { finalizers: [...kept, ...added] })] };
  if (deletion && inGrace && finalizers.includes(USED_BY_MACHINES)) return { wakeAt: graceEndsAt };
  return { events: removeIfFinalized(infrastructure) };
}

/** The Infrastructure, if a commit of any kind may have changed what holds it. */
export function infrastructureAffectedBy({ object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (!['Network', 'Machine', 'MachineSet'].includes(object.kind)) return [];
  return fleet
    .all('Infrastructure')
    .flatMap((each) => (!before || !after || resourceOf(each)?.deletion ? each.state.ref : []));
}

/** A set's deletion reaches its Machines a little later. */
function isGoing(machine: Machine, fleet: Fleet): boolean {
  const owner = resourceOf(fleet.withUid(controllerOf(machine)?.uid ?? ''));
  return Boolean(machine.deletion || owner?.deletion || followOwner(machine, fleet));
}
