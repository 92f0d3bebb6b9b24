// Which Node is a Machine's, and what its state means for the Machine.
import { conditionOf, isReady, type KubeNode, reportsIn } from '../../../libs/kube/objects.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isGoneByAbsence } from '../../../libs/model/machine/absence.js';
import { internalIpsOf } from '../../../libs/model/machine/addresses.js';
import { isGone, type Machine } from '../../../libs/model/machine/state.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { parseProviderId } from '../../../libs/providers/provider-id.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { internalIpsOfNode } from '../cluster/node-index.js';
import { noticesOnNode } from '../notices/decide.js';
import type { World } from '../shell/decision.js';

/** How far the API server's clock may be behind the controller's. */
const CLOCK_SKEW_MS = 60_000;

/** The Nodes that claim to be the Machine's. With several, none is linked. */
export function candidateNodes(machine: Machine, world: World): KubeNode[] {
  // A finalizer can keep a deleted Node for a while. That is no reason to link it again.
  return claimingNodes(machine, world).filter(
    ({ metadata }) => !metadata.deletionTimestamp || machine.node?.exists,
  );
}

function claimingNodes(machine: Machine, { cluster, fleet }: World): KubeNode[] {
  const { vm, node: link } = machine;
  if (!vm) return [];
  const linked = link && cluster.node(link.name);
  if (linked && linked.metadata.uid === link.uid && !namesAnotherVm(linked, machine, fleet)) return [linked];
  const byId = cluster.withProviderId(vm.instance.providerId);
  if (byId.length > 0 || isGone(vm)) return byId;
  const byAddress = new Set(internalIpsOf(machine).flatMap((address) => cluster.withInternalIp(address)));
  return [...byAddress].filter((node) => matchesByAddress(node, machine, fleet));
}

export function nodeOf(machine: Machine, world: World): KubeNode | undefined {
  const candidates = candidateNodes(machine, world);
  return candidates.length === 1 ? candidates[0] : undefined;
}

/** What the log lacks of the Node's present state. */
export function nodeEvents(machine: Machine, world: World): DomainEvent[] {
  if (!world.cluster.fresh) return [];
  const node = nodeOf(machine, world);
  if (!node) return machine.node?.exists ? [event('nodeLost', {})] : [];

  const { name, uid } = node.metadata;
  const link = machine.node?.exists && machine.node.uid === uid ? machine.node : undefined;
  const ready = isReady(node);
  const transition = Date.parse(conditionOf(node, 'Ready')?.lastTransitionTime ?? '');
  // A later time on a ready Node means that it was not ready in between. An earlier one may be another
  // replica's date for the same change, and to record it would have the two correct each other for ever.
  const unchanged = ready ? link?.ready && !(transition > link.readinessSince) : !link?.ready;
  return [
    ...(link ? [] : [event('nodeLinked', { name, uid })]),
    ...(unchanged ? [] : [event('nodeReadinessChanged', { ready, since: transition || world.now })]),
    ...(isGoneByAbsence(machine) && reportsIn(node)
      ? [
          event('instanceVouchedFor', { liveNode: name }),
          event('lookScheduled', { dueAt: Math.max(world.now, machine.lookAt) }),
        ]
      : []),
    ...noticesOnNode(machine, node),
  ];
}

/** Availability is a commit, so that a set's counts never change without one. */
export function decideAvailability(machine: Machine, { fleet, cluster, now }: World): Decision {
  const { node } = machine;
  const seconds = liveSetOf(machine, fleet)?.spec.minReadySeconds ?? 0;
  if (!node?.ready || node.readySeconds >= seconds || machine.deletion || !cluster.fresh) return {};
  const dueAt = node.readinessSince + seconds * 1000;
  return dueAt > now ? { wakeAt: dueAt } : { events: [event('nodeStayedReady', { seconds })] };
}

/** The Machines for which this Node's arrival, change or deletion matters. */
export function machinesConcernedWith(node: KubeNode, fleet: Fleet): Machine[] {
  const holder = node.spec.providerID ? fleet.holderOf(node.spec.providerID) : undefined;
  const byAddress = internalIpsOfNode(node).flatMap((address) => fleet.withInternalIp(address));
  return [...(holder ? [holder] : []), ...fleet.linkedTo(node.metadata.name), ...byAddress];
}

function namesAVm({ spec }: KubeNode): boolean {
  return parseProviderId(spec.providerID ?? '') !== undefined;
}

function namesAnotherVm(node: KubeNode, machine: Machine, fleet: Fleet): boolean {
  return namesAVm(node) && fleet.holderOf(node.spec.providerID ?? '')?.ref.uid !== machine.ref.uid;
}

/** Clouds reuse addresses, so this is only for a Node that names no VM and can be no other Machine's. */
function matchesByAddress(node: KubeNode, machine: Machine, fleet: Fleet): boolean {
  const { name, uid, creationTimestamp } = node.metadata;
  const older = !machine.vm?.takenOver && Date.parse(creationTimestamp) < machine.createdAt - CLOCK_SKEW_MS;
  const claimants = [
    ...internalIpsOfNode(node)
      .flatMap((address) => fleet.withInternalIp(address))
      .filter(({ vm }) => vm && !isGone(vm)),
    ...fleet.linkedTo(name).filter((each) => each.node?.uid === uid),
  ];
  return !namesAVm(node) && !older && claimants.every(({ ref }) => ref.uid === machine.ref.uid);
}
