// An older export looks just like a copy of one. The cloud tells them apart: only the first has VMs.
import type { ListResponse, Sighting } from '../../../libs/gen/drover/v1/actuator.js';
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../libs/gen/drover/v1/log.js';
import { type KubeNode, reportsIn } from '../../../libs/kube/objects.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { adoptableBy } from '../../../libs/model/queries/ownership.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { stepFailed, type World } from '../shell/decision.js';
import { excessOver } from './take-over.js';

/** Kubernetes cuts a generateName to this length. */
const LONGEST_PREFIX = 58;

export function onExportProbe(
  set: MachineSet,
  result: NonNullable<ListResponse['result']>,
  world: World,
): DomainEvent[] {
  const { takeOver } = set;
  if (!takeOver?.presumed || adoptableBy(set, world.fleet).length > 0) return [];
  if (result.$case === 'error') return [stepFailed(set, Step.LIST, result.value, world)];
  if (excessOver(set.spec.replicas, set, world.fleet) > 0) return [];
  const found = Math.max(
    result.value.sightings.filter((each) => isUnheldVmOf(set, each, world.fleet)).length,
    world.cluster.nodes().filter((node) => isUnheldNodeOf(set, node, world.fleet)).length,
  );
  if (found === 0) return [setEvent('takeOverEnded', { reason: 'The cloud has no VM of this set' })];
  const { awaited, arrived } = takeOver;
  return [
    setEvent('takeOverStarted', { originUid: '', awaited: awaited || found, arrived, presumed: false }),
  ];
}

function isNamedAfter({ ref }: MachineSet, name: string): boolean {
  const prefix = `${ref.name}-`.slice(0, LONGEST_PREFIX);
  return name.startsWith(prefix) && /^[a-z0-9]{5}$/.test(name.slice(prefix.length));
}

/** A Node that reports in has a VM, whatever the list says (P7). */
function isUnheldNodeOf(set: MachineSet, node: KubeNode, fleet: Fleet): boolean {
  const [namespace, name = ''] = (node.metadata.annotations?.[Annotation.machine] ?? '').split('/');
  const held = fleet.get({ kind: 'Machine', namespace: set.ref.namespace, name }) !== undefined;
  return namespace === set.ref.namespace && isNamedAfter(set, name) && !held && reportsIn(node);
}

function isUnheldVmOf(set: MachineSet, { name = '', instance }: Sighting, fleet: Fleet): boolean {
  if (!instance || !isNamedAfter(set, name)) return false;
  const ending = instance.lifecycle === Lifecycle.TERMINATING || instance.lifecycle === Lifecycle.GONE;
  return !ending && !fleet.holderOf(instance.providerId);
}
