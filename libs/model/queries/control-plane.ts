// The control plane rule: a Machine leaves service only if the ready ones that stay are a majority of all.
import { Lifecycle } from '../../gen/drover/v1/cloud.js';
import { allowsQuorumLoss, isControlPlane } from '../../resources/guards.js';
import { asksForRelease } from '../../resources/set-options.js';
import { Label, MACHINE_FINALIZER } from '../../schema/well-known.js';
import type { Fleet } from '../fleet/fleet.js';
import { isGone, type Machine } from '../machine/state.js';

export type QuorumHold =
  | { reason: 'NoMajority'; staying: number; total: number }
  | { reason: 'ClusterUnreachable' }
  | { reason: 'ClusterDetached' };

/** Undefined if the Machine may leave service. `isLeaving` tells which of the others cannot be counted on. */
export function quorumHoldOn(
  machine: Machine,
  fleet: Fleet,
  isLeaving: (other: Machine) => boolean,
): QuorumHold | undefined {
  if (!needsMajority(machine)) return undefined;
  const all = controlPlaneOf(machine, fleet);
  const { attached, outage } = fleet.cluster();
  if (outage) return { reason: 'ClusterUnreachable' };
  if (!attached && all.some(({ node }) => node?.exists)) return { reason: 'ClusterDetached' };
  const staying = all.filter(
    (each) => each.ref.uid !== machine.ref.uid && !isLeaving(each) && isReady(each, attached),
  ).length;
  return staying * 2 > all.length ? undefined : { reason: 'NoMajority', staying, total: all.length };
}

export function needsMajority(machine: Machine): boolean {
  return (
    isControlPlane(machine) &&
    !allowsQuorumLoss(machine.annotations) &&
    deletionEndsVm(machine) &&
    mayBeMember(machine)
  );
}

/** The control plane Machines with the same cluster id, in any namespace and phase. */
export function controlPlaneOf({ labels }: Machine, fleet: Fleet): Machine[] {
  return fleet
    .machines()
    .filter((each) => isControlPlane(each) && each.labels[Label.cluster] === labels[Label.cluster]);
}

/** It has a VM that is neither ending already nor to be released. */
export function deletionEndsVm({ vm, annotations, finalizers }: Machine): boolean {
  if (!vm || vm.terminationAccepted || vm.terminationMemo !== undefined) return false;
  const released = asksForRelease(annotations) || !finalizers.includes(MACHINE_FINALIZER);
  return !released && vm.instance.lifecycle !== Lifecycle.GONE;
}

/** A stopped VM, or one whose Node is silent, may come back with its vote. One that never ran has none. */
function mayBeMember({ vm, node, failed }: Machine): boolean {
  if (failed) return node?.ready === true;
  return Boolean(node || vm?.started || vm?.takenOver);
}

/** With no cluster there is no Node to ask, so a running VM must do. */
function isReady({ vm, node, failed }: Machine, attached: boolean): boolean {
  if (failed || !vm || isGone(vm)) return false;
  const { lifecycle } = vm.instance;
  if (!attached) return lifecycle === Lifecycle.RUNNING && !vm.missing;
  // A Node stays Ready for a while after its VM has halted.
  return node?.ready === true && lifecycle !== Lifecycle.STOPPED && lifecycle !== Lifecycle.TERMINATING;
}
