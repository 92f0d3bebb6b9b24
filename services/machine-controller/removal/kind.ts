import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { CLUSTER, type Cluster } from '../../../libs/model/cluster/state.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import { LAUNCH } from '../../../libs/model/launch/state.js';
import { ACCOUNT } from '../../../libs/model/machine/account.js';
import { OVERSIGHT } from '../../../libs/model/oversight/state.js';
import { abortableGrants, removalsOf } from '../../../libs/model/queries/removals.js';
import { REMOVALS, type Removals } from '../../../libs/model/removal/state.js';
import { isControlPlane } from '../../../libs/resources/guards.js';
import type { ClusterConnection } from '../cluster/connection.js';
import { isControlPlaneNode } from '../cluster/membership.js';
import { concernsMajority, type Reconciled, settlingFleet } from '../shell/kind.js';
import type { Shell } from '../shell/shell.js';
import { listNodesAndGrant } from './effects.js';
import { decideRemovals, type RemovalsEffect } from './grant.js';
import { decideTurn } from './turns.js';

/** No proposal or limit rests on these. */
const UNCONCERNED = [LAUNCH, ACCOUNT, OVERSIGHT, 'Network', 'Infrastructure'];

export const removals: Reconciled<Removals, RemovalsEffect, { shell: Shell; cluster?: ClusterConnection }> = {
  decide: (_, world, { newId }) => decideRemovals(newId(), false, world),
  run: (_, __, { shell, cluster }) => cluster && listNodesAndGrant(shell, cluster),
  affectedBy: ({ object }) => (UNCONCERNED.includes(object.kind) ? [] : [REMOVALS]),
  affectedByNode: () => [REMOVALS],
  // Shorter than for the other passes over the whole fleet, since every scale-down waits for it.
  settleMs: (machines) => settlingFleet(machines) / 4,
};

/** The cluster's subject holds the control plane's turn. */
export const controlPlaneTurns: Reconciled<Cluster, never, unknown> = {
  decide: (_, world) => decideTurn(world),
  affectedBy: (change) => (concernsMajority(change) ? [CLUSTER] : []),
  affectedByNode: (node, machines) =>
    isControlPlaneNode(node) || machines.some(isControlPlane) ? [CLUSTER] : [],
  settleMs: settlingFleet,
};

/** Those whose grant a commit has given, or may have moved on. */
export function machinesAffectedByRemovals({ object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (UNCONCERNED.includes(object.kind)) return [];
  if (object.kind === 'Machine')
    return abortableGrants(fleet).flatMap(({ successor, machine }) =>
      successor?.uid === object.uid ? machine : [],
    );
  const grants = Object.values(removalsOf(fleet).grants);
  const known = after?.type === 'removals' && before?.type === 'removals' ? before.state.grants : {};
  return grants.filter((grant) => known[grant.machine.uid] !== grant).map(({ machine }) => machine);
}
