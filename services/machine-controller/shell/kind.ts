import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { KubeNode } from '../../../libs/kube/objects.js';
import { CLUSTER } from '../../../libs/model/cluster/state.js';
import { type Change, type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Launch } from '../../../libs/model/launch/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isControlPlane } from '../../../libs/resources/guards.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import type { World } from './decision.js';
import type { Shell } from './shell.js';

/** What only this process knows, and a decider may ask. */
export interface Local {
  /** Random. */
  newId(): string;
  isRunning(object: ObjectRef, task: string): boolean;
  /** When the sender of the launch's unanswered attempt last gave a sign of life. */
  silentSince(launch: Launch): number;
}

/** How the controller reconciles the objects of one kind. `Ports` is what its effects run on. */
export interface Reconciled<State, Effect = never, Ports = Shell> {
  decide(state: State, world: World, local: Local): Decision<Effect> & Proposal;
  run?(effect: Effect, state: State, ports: Ports): void;
  /** The objects of this kind whose next step may have changed with another object's commit. */
  affectedBy?(change: Change, fleet: Fleet): ObjectRef[];
  /** The same for a change to a Node, which concerns these Machines. */
  affectedByNode?(node: KubeNode, machines: Machine[], fleet: Fleet): ObjectRef[];
  /** For a kind whose pass goes over many Machines: how long a burst of changes may gather first. */
  settleMs?(fleet: Fleet, object: ObjectRef): number;
}

/** Keeps a pass over the whole fleet to a small share of the time, whatever the fleet's size. */
export const settlingFleet = (fleet: Fleet) => Math.max(100, fleet.count('Machine') * 0.2);

export const refsOf = (objects: { ref: ObjectRef }[]) => objects.map(({ ref }) => ref);

export const machinesIn = ({ before, after }: Change) => [machineOf(before), machineOf(after)] as const;

/** A change to one control plane Machine, or to the cluster, can hold or free any other. */
export function concernsMajority(change: Change): boolean {
  return (
    change.object.kind === CLUSTER.kind || machinesIn(change).some((each) => each && isControlPlane(each))
  );
}
