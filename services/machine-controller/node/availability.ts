// Which Machines a rollout may count on, and when it cannot tell.
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import type { World } from '../shell/decision.js';
import { nodeEvents } from './link.js';

/** With no cluster there is no Node to ask, so a running VM must do. */
export function isAvailable({ failed, vm, node }: Machine, set: MachineSet, fleet: Fleet): boolean {
  if (failed || !vm || isGone(vm)) return false;
  if (!fleet.cluster().attached) return vm.instance.lifecycle === Lifecycle.RUNNING;
  return node?.ready === true && node.readySeconds >= (set.spec.minReadySeconds ?? 0);
}

/** Proof that it runs no pod. A Node that is not ready, or not linked, is none (P6). */
export function servesNothing({ failed, vm, node }: Machine): boolean {
  return failed ? !node?.ready : !node && !vm?.started && !vm?.takenOver;
}

/** Why the members' Nodes cannot be read, if the log knows a reason. */
export function whyNodesAreUnknown(members: Machine[], fleet: Fleet): string | undefined {
  const { attached, outage } = fleet.cluster();
  if (outage) return 'The Kubernetes API cannot be reached';
  return !attached && members.some(({ node }) => node?.exists)
    ? "No cluster is attached, so the set's Nodes cannot be checked or drained"
    : undefined;
}

/** After a restart the log may be behind the cluster, and then its readiness is no evidence (P6). */
export function availabilityIsKnown(members: Machine[], world: World): boolean {
  const { fleet, cluster } = world;
  if (whyNodesAreUnknown(members, fleet) || cluster.attached !== fleet.cluster().attached) return false;
  return (
    !cluster.attached || (cluster.fresh && members.every((each) => nodeEvents(each, world).length === 0))
  );
}
