import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import type { KubeNode } from '../../libs/kube/objects.js';
import { CLUSTER } from '../../libs/model/cluster/state.js';
import {
  type Change,
  changesMembership,
  type Fleet,
  machineOf,
  ownerUidOf,
} from '../../libs/model/fleet/fleet.js';
import type { Machine } from '../../libs/model/machine/state.js';
import { correctionIn } from '../../libs/model/oversight/state.js';
import { liveSetOf, yetToBeReleasedWith } from '../../libs/model/queries/ownership.js';
import { isControlPlane } from '../../libs/resources/guards.js';
import { isControlPlaneNode } from './cluster/membership.js';
import { infrastructureAffectedBy } from './infrastructure/decide.js';
import { affectedThroughBounds } from './machine-autoscaler/pass.js';
import { affectedThroughNetwork } from './network/pass.js';
import { machinesConcernedWith } from './node/link.js';

const refs = (objects: { ref: ObjectRef }[]) => objects.map(({ ref }) => ref);

/** The objects whose next step may have changed with a commit. */
export function affectedBy(change: Change, fleet: Fleet): ObjectRef[] {
  if (correctionIn(change.commit)) return refs(fleet.everything().map(({ state }) => state));
  return [
    ...affectedDirectly(change, fleet),
    ...affectedThroughNetwork(change, fleet),
    ...infrastructureAffectedBy(change, fleet),
    ...affectedThroughBounds(change, fleet),
  ];
}

function affectedDirectly({ object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  switch ((after ?? before)?.type) {
    case 'machine': {
      const [was, is] = [machineOf(before), machineOf(after)];
      return [
        object,
        ...refs(concernedWithMachine(was, is, fleet)),
        ...refs(fleet.healthChecks()),
        ...concernedWithMajority([was, is], fleet),
      ];
    }
    case 'machineSet': {
      const [was, is] = [before, after].map((set) => (set?.type === 'machineSet' ? set.state : undefined));
      const concernsMachines = !is || is.deletion || is.spec.minReadySeconds !== was?.spec.minReadySeconds;
      return [
        object,
        ...(concernsMachines ? refs(fleet.ownedBy(object.uid)) : []),
        ...(is?.deletion ? refs(yetToBeReleasedWith(is, fleet)) : []),
        ...(is && is.handedBack !== was?.handedBack ? is.handedBack : []),
        ...refs(fleet.healthChecks()),
      ];
    }
    case 'launch':
      return [object, ...refs(fleet.claimants(object.name))];
    case 'cluster':
      return [
        object,
        ...refs(fleet.machines().filter(({ deletion }) => deletion)),
        ...concernedWithMajority(fleet.machines(), fleet),
        ...refs(fleet.machineSets().filter(({ rollout }) => rollout)),
        ...refs(fleet.healthChecks()),
      ];
    default:
      return [object];
  }
}

/** The objects whose next step may have changed with a Node. */
export function affectedByNode(node: KubeNode, fleet: Fleet): ObjectRef[] {
  const drains = isControlPlaneNode(node) ? [CLUSTER] : [];
  const machines = machinesConcernedWith(node, fleet);
  const rollingOut = machines
    .flatMap((each) => liveSetOf(each, fleet) ?? [])
    .filter(({ rollout }) => rollout);
  return [
    ...refs(machines),
    ...refs(rollingOut),
    ...refs(fleet.healthChecks()),
    ...drains,
    ...concernedWithMajority(machines, fleet),
  ];
}

/** A change to one control plane Machine can hold or free any other, and so the sets that would remove them. */
function concernedWithMajority(changed: (Machine | undefined)[], fleet: Fleet): ObjectRef[] {
  if (!changed.some((machine) => machine && isControlPlane(machine))) return [];
  const all = fleet.machines().filter(isControlPlane);
  return [CLUSTER, ...refs(all), ...refs(all.flatMap((machine) => liveSetOf(machine, fleet) ?? []))];
}

function concernedWithMachine(
  before: Machine | undefined,
  after: Machine | undefined,
  fleet: Fleet,
): { ref: ObjectRef }[] {
  const launch = fleet.launch(before?.claim);
  const launches = launch && !launch.closed ? [launch] : [];
  if (!changesMembership(before, after) && !concernsRollout(before, after, fleet)) return launches;
  const owners = [before, after].flatMap((machine) => fleet.withUid(ownerUidOf(machine) ?? '')?.state ?? []);
  const adoptable = after && !fleet.withUid(ownerUidOf(after) ?? '');
  return [...launches, ...owners, ...(adoptable ? fleet.machineSets() : [])];
}

/** What can make a Machine outdated or released, and during a rollout, available. */
function concernsRollout(before: Machine | undefined, after: Machine | undefined, fleet: Fleet): boolean {
  if (before?.spec !== after?.spec || before?.annotations !== after?.annotations) return true;
  const changed =
    before?.node !== after?.node || before?.vm !== after?.vm || before?.failed !== after?.failed;
  return changed && after !== undefined && liveSetOf(after, fleet)?.rollout !== undefined;
}
