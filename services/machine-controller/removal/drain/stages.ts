// The steps of a drain that come before and after its evictions.

import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import { DrainCause, DrainStage } from '../../../../libs/gen/drover/v1/log.js';
import { wasMarkedByDrover } from '../../../../libs/kube/marks.js';
import type { KubeNode } from '../../../../libs/kube/objects.js';
import { CLUSTER } from '../../../../libs/model/cluster/state.js';
import { type DomainEvent, event } from '../../../../libs/model/common/events.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { drainIsHeld } from '../../../../libs/model/machine/hooks.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { isLeaving, removalsOf } from '../../../../libs/model/queries/removals.js';
import { dueOf, isAutoscalerReason } from '../../../../libs/model/queries/scale-down.js';
import type { Grant } from '../../../../libs/model/removal/state.js';
import type { Decision } from '../../../../libs/runtime/decision.js';
import { gate, write } from '../../../../libs/runtime/gate.js';
import type { NodeEffect } from '../../node/decide.js';
import type { World } from '../../shell/decision.js';
import { mayLeaveService } from '../turns.js';
import { enterStage, evacuationOf, finishDrain, wantsDrain } from './progress.js';
import { needsChecks } from './terms.js';

/** Asked again after the Node has been read, just before it is touched. */
export function mayDrain(machine: Machine, world: World): boolean {
  if (machine.deletion) return mayLeaveService(machine, world);
  const grant = evacuationOf(machine, world.fleet);
  const stage = machine.drain?.stage;
  if (!grant || machine.rival || stage === DrainStage.EVACUATED) return false;
  return stage === DrainStage.CORDONING || isConfirmed(machine, grant, world.fleet);
}

/** An unneeded Node is judged again by the autoscaler, once no more pods can land on it. */
function isConfirmed(machine: Machine, { reason, serial }: Grant, fleet: Fleet): boolean {
  return !isAutoscalerReason(reason) || dueOf(machine, fleet)?.confirmed === serial;
}

/** The short delay lets the scheduler bind the pods that it has already sent here. */
export function onCordoned(machine: Machine, world: World): DomainEvent[] {
  if (!evacuationOf(machine, world.fleet) || machine.drain?.stage !== DrainStage.CORDONING) return [];
  const message = 'The Node is cordoned, and its pods are being checked';
  const report = { stage: DrainStage.CORDONED, cause: DrainCause.CHECKING, message };
  return enterStage(machine, report, world, world.policy.retryMin);
}

export function onChecked(machine: Machine, podsCreatedUntil: number, world: World): DomainEvent[] {
  if (!wantsDrain(machine, world.fleet) || !needsChecks(machine, world)) return [];
  if (drainIsHeld(machine)) return onLeftToHooks(machine, world);
  const message = 'Every pod may be evicted';
  const report = { stage: DrainStage.PODS, cause: DrainCause.PODS_ENDING, message, podsCreatedUntil };
  return enterStage(machine, report, world);
}

/** A hook's owner acts only on a deleting Machine, so the evictions wait for the deletion. */
export function onLeftToHooks(machine: Machine, world: World): DomainEvent[] {
  if (!evacuationOf(machine, world.fleet)) return [];
  const message = 'The pods stay until the Machine is deleted and its preDrain hooks are off';
  return finishDrain(machine, { cause: DrainCause.PODS_LEFT, message }, world);
}

/** An evacuation that was given up. */
function needsUndoing(machine: Machine, fleet: Fleet): boolean {
  return machine.drain !== undefined && !isLeaving(machine, fleet);
}

export function decideUndo(machine: Machine, world: World): Decision<NodeEffect> {
  if (!needsUndoing(machine, world.fleet)) return {};
  const { ref, node } = machine;
  if (!node?.exists || !world.cluster.attached) return { events: onUncordoned(machine, world) };
  if (!world.cluster.fresh) return {};
  return gate({ effects: ['uncordon'], writes: () => [uncordonOf(ref, node.name)] }, world);
}

export function onUncordoned(machine: Machine, { fleet }: World): DomainEvent[] {
  return needsUndoing(machine, fleet) ? [event('drainUndone', {})] : [];
}

/** A Node keeps its marks when its Machine is handed back in mid-removal, or the log is restored. */
export function strayMarks({ cluster, fleet }: World): KubeNode[] {
  if (!cluster.fresh) return [];
  return cluster
    .nodes()
    .filter((node) => wasMarkedByDrover(node) && !node.metadata.deletionTimestamp)
    .filter((node) => !marksAreWanted(node, fleet) && !machinesOn(node, fleet).some(({ drain }) => drain));
}

export function decideStrayMarks(world: World): Decision<KubeNode> {
  const nodes = strayMarks(world);
  return gate(
    { effects: nodes, writes: () => nodes.map(({ metadata }) => uncordonOf(CLUSTER, metadata.name)) },
    world,
  );
}

const uncordonOf = (object: ObjectRef, name: string) =>
  write('uncordon', object, `Take Drover's taint and cordon off Node ${name}`);

export function marksAreWanted(node: KubeNode, fleet: Fleet): boolean {
  return machinesOn(node, fleet).some((machine) => isLeaving(machine, fleet) || awaitsGrant(machine, fleet));
}

/** A removal that Drover 0.1.0 began has its marks before it has a grant. */
function awaitsGrant(machine: Machine, fleet: Fleet): boolean {
  const due = dueOf(machine, fleet);
  return due !== undefined && due.foundAt === undefined && !removalsOf(fleet).held[machine.ref.uid];
}

function machinesOn({ metadata }: KubeNode, fleet: Fleet): Machine[] {
  return fleet.linkedTo(metadata.name).filter(({ node }) => node?.uid === metadata.uid);
}
