import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { wasMarkedByDrover } from '../../../libs/kube/marks.js';
import type { KubeNode } from '../../../libs/kube/objects.js';
import { isSteered } from '../../../libs/kube/steering.js';
import { AUTOSCALER } from '../../../libs/model/autoscaler/state.js';
import { CLUSTER, type Cluster } from '../../../libs/model/cluster/state.js';
import { type Change, type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import { LAUNCH } from '../../../libs/model/launch/state.js';
import { ACCOUNT } from '../../../libs/model/machine/account.js';
import { OVERSIGHT } from '../../../libs/model/oversight/state.js';
import { abortableGrants, removalsOf } from '../../../libs/model/queries/removals.js';
import { REMOVALS, type Removals } from '../../../libs/model/removal/state.js';
import { isControlPlane } from '../../../libs/resources/guards.js';
import { together } from '../../../libs/runtime/decision.js';
import type { ClusterConnection } from '../cluster/connection.js';
import { isControlPlaneNode } from '../cluster/membership.js';
import { concernsMajority, type Reconciled, settlingFleet } from '../shell/kind.js';
import type { Shell } from '../shell/shell.js';
import type { Drainer } from './drain/drainer.js';
import { decideStrayMarks } from './drain/stages.js';
import { decideSteeringExpiry, type Unsteer } from './drain/steering/expiry.js';
import { listNodesAndGrant } from './effects.js';
import type { Remediator } from './external/remediator.js';
import { decideRemovals, type RemovalsEffect } from './grant.js';
import { decideTurn } from './turns.js';

/** No proposal or limit rests on these. */
const UNCONCERNED = [LAUNCH, ACCOUNT, OVERSIGHT, 'Network', 'Infrastructure'];

interface RemovalWorkers {
  shell: Shell;
  cluster?: ClusterConnection;
  remediator?: Remediator;
}

export const removals: Reconciled<Removals, RemovalsEffect, RemovalWorkers> = {
  decide: (_, world, { newId }) => decideRemovals(newId(), false, world),
  run(effect, _, { shell, cluster, remediator }) {
    if (effect !== 'listNodes') remediator?.attend(effect.remediation);
    else if (cluster) listNodesAndGrant(shell, cluster);
  },
  affectedBy: ({ object }) => (UNCONCERNED.includes(object.kind) ? [] : [REMOVALS]),
  affectedByNode: () => [REMOVALS],
  // Shorter than for the other passes over the whole fleet, since every scale-down waits for it.
  settleMs: (fleet) => settlingFleet(fleet) / 4,
};

/** The cluster's subject holds the control plane's turn, and answers for the marks that no removal owns. */
export const clusterRemovals: Reconciled<Cluster, KubeNode | Unsteer, { drainer?: Drainer }> = {
  decide: (_, world) =>
    together<KubeNode | Unsteer>(decideTurn(world), decideStrayMarks(world), decideSteeringExpiry(world)),
  run: (effect, _, { drainer }) =>
    'patch' in effect ? drainer?.unsteer(effect) : drainer?.uncordonStray(effect),
  affectedBy: (change) => (concernsMajority(change) || mayLeaveMarks(change) ? [CLUSTER] : []),
  affectedByNode: (node, machines) =>
    isControlPlaneNode(node) || machines.some(isControlPlane) || wasMarkedByDrover(node) || isSteered(node)
      ? [CLUSTER]
      : [],
  settleMs: settlingFleet,
};

function mayLeaveMarks({ object, before, after }: Change): boolean {
  if (object.kind === 'Machine') return machineOf(before)?.node !== undefined && !machineOf(after);
  return object.kind === REMOVALS.kind || object.kind === AUTOSCALER;
}

/** Those whose grant a commit has given, or whose removal it may have moved on. */
export function machinesAffectedByRemovals({ object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (UNCONCERNED.includes(object.kind)) return [];
  if (object.kind === 'Machine')
    return abortableGrants(fleet).flatMap(({ successor, machine }) =>
      successor?.uid === object.uid ? machine : [],
    );
  const grants = Object.values(removalsOf(fleet).grants);
  const known = after?.type === 'removals' && before?.type === 'removals' ? before.state.grants : {};
  const granted = grants.filter((grant) => known[grant.machine.uid] !== grant).map(({ machine }) => machine);
  return [...granted, ...freedByRemediation(before, fleet)];
}

/** A deleted control plane Machine may wait for another's remediation to end. */
function freedByRemediation(before: Change['before'], fleet: Fleet): ObjectRef[] {
  const { remediations } = removalsOf(fleet);
  const earlier = before?.type === 'removals' ? Object.keys(before.state.remediations) : [];
  if (earlier.every((uid) => remediations[uid])) return [];
  return fleet.machines().flatMap((each) => (each.deletion && isControlPlane(each) ? each.ref : []));
}
