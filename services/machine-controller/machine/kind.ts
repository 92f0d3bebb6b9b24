import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import { LAUNCH } from '../../../libs/model/launch/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { yetToBeReleasedWith } from '../../../libs/model/queries/ownership.js';
import { abortableGrants } from '../../../libs/model/queries/removals.js';
import { isControlPlane } from '../../../libs/resources/guards.js';
import { machinesAffectedByBudget } from '../budget/kind.js';
import { machinesAffectedByNetwork } from '../network/kind.js';
import type { NodeWriter } from '../node/writer.js';
import type { Drainer } from '../removal/drain/drainer.js';
import { machinesAffectedByRemovals } from '../removal/kind.js';
import type { Rivals } from '../rivals/rivals.js';
import { concernsMajority, type Reconciled, refsOf } from '../shell/kind.js';
import type { Shell } from '../shell/shell.js';
import { clearLeftovers } from './clearer.js';
import { decideMachine, type MachineEffect } from './decide.js';
import type { Launcher } from './launcher.js';
import type { Observer } from './observer.js';
import type { Terminator } from './terminator.js';

export interface MachineWorkers {
  shell: Shell;
  launcher: Launcher;
  observer: Observer;
  terminator: Terminator;
  /** Unset with no cluster attached. */
  nodes?: NodeWriter;
  drainer?: Drainer;
  rivals?: Rivals;
}

const EFFECTS: Record<MachineEffect, (machine: Machine, workers: MachineWorkers) => void> = {
  launch: (machine, { launcher }) => launcher.launch(machine),
  look: (machine, { observer }) => observer.look(machine),
  reconfigure: (machine, { observer }) => observer.reconfigure(machine),
  terminate: (machine, { terminator }) => terminator.terminate(machine),
  clear: (machine, { shell, rivals }) => clearLeftovers(shell, machine, rivals),
  syncNode: (machine, { nodes }) => nodes?.sync(machine),
  drain: (machine, { drainer }) => drainer?.drain(machine),
  uncordon: (machine, { drainer }) => drainer?.uncordon(machine),
  deleteNode: (machine, { nodes }) => nodes?.delete(machine),
};

export const machines: Reconciled<Machine, MachineEffect, MachineWorkers> = {
  decide: decideMachine,
  run: (effect, machine, workers) => EFFECTS[effect](machine, workers),
  affectedBy: (change, fleet) => [
    ...affectedDirectly(change, fleet),
    ...machinesAffectedByNetwork(change, fleet),
    ...machinesAffectedByRemovals(change, fleet),
    ...machinesAffectedByBudget(change, fleet),
    ...(concernsMajority(change) ? controlPlaneIn(fleet) : []),
  ],
  affectedByNode: (_, concerned, fleet) => [
    ...refsOf(concerned),
    ...(concerned.some(isControlPlane) ? controlPlaneIn(fleet) : []),
    ...abortableGrants(fleet).map(({ machine }) => machine),
  ],
};

const controlPlaneIn = (fleet: Fleet) => refsOf(fleet.machines().filter(isControlPlane));

function affectedDirectly({ object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (object.kind === LAUNCH) return refsOf(fleet.claimants(object.name));
  if (object.kind === CLUSTER.kind)
    return refsOf(fleet.machines().filter(({ deletion, drain }) => deletion || drain));
  if (object.kind !== 'MachineSet') return [];
  const [was, is] = [before, after].map((set) => (set?.type === 'machineSet' ? set.state : undefined));
  const concernsAll = !is || is.deletion || is.spec.minReadySeconds !== was?.spec.minReadySeconds;
  return [
    ...(concernsAll ? refsOf(fleet.ownedBy(object.uid)) : []),
    ...(is?.deletion ? refsOf(yetToBeReleasedWith(is, fleet)) : []),
    ...(is && is.handedBack !== was?.handedBack ? is.handedBack : []),
  ];
}
