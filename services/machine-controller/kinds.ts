import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import type { ObjectFinding } from '../../libs/gen/drover/v1/oversight.js';
import type { KubeNode } from '../../libs/kube/objects.js';
import { AUTOSCALER_REF } from '../../libs/model/autoscaler/state.js';
import type { Resource } from '../../libs/model/common/resource.js';
import type { Change, Fleet } from '../../libs/model/fleet/fleet.js';
import type { Aggregate, StateOf, SubjectKind } from '../../libs/model/fleet/kinds.js';
import { correctionIn } from '../../libs/model/oversight/state.js';
import { autoscalerOf } from '../../libs/model/queries/autoscaler.js';
import { everySubject } from '../../libs/model/queries/subjects.js';
import { withheldIn, write } from '../../libs/runtime/gate.js';
import type { Pass } from '../../libs/runtime/reconciler.js';
import { budgets } from './budget/kind.js';
import { healthChecks } from './health-check/kind.js';
import { decideInfrastructure, infrastructureAffectedBy } from './infrastructure/decide.js';
import { launches } from './launch/kind.js';
import { machines } from './machine/kind.js';
import { autoscalerBounds } from './machine-autoscaler/kind.js';
import { machineSets } from './machine-set/kind.js';
import { networks } from './network/kind.js';
import { machinesConcernedWith } from './node/link.js';
import { clusterRemovals, removals } from './removal/kind.js';
import type { World } from './shell/decision.js';
import { removeIfFinalized } from './shell/finalizers.js';
import { finding } from './shell/finding.js';
import type { Local, Reconciled } from './shell/kind.js';
import type { Workers } from './workers.js';

const onlyFinalized: Reconciled<Resource<unknown>, never, unknown> = {
  decide: (state) => ({ events: removeIfFinalized(state) }),
};

/** Null for a subject on which the controller has nothing to decide. */
const KINDS: { [Name in SubjectKind]: Reconciled<StateOf<Name>, unknown, Workers> | null } = {
  Machine: machines,
  MachineSet: machineSets,
  MachineHealthCheck: healthChecks,
  MachineDisruptionBudget: budgets,
  Headroom: onlyFinalized,
  PriceList: onlyFinalized,
  MachineAutoscaler: autoscalerBounds,
  ClusterAutoscaler: onlyFinalized,
  Infrastructure: { decide: decideInfrastructure, affectedBy: infrastructureAffectedBy },
  Network: networks,
  Launch: launches,
  Removals: removals,
  Cluster: clusterRemovals,
  Account: null,
  Catalog: null,
  Autoscaler: null,
  Oversight: null,
  Log: null,
};

type AnyKind = Reconciled<Aggregate['state'], unknown, Workers>;

const ALL: AnyKind[] = Object.values(KINDS).filter((kind) => kind !== null);

const kindAt = ({ kind }: ObjectRef): AnyKind | null => KINDS[kind as SubjectKind];

/** Pairs the object's decision with the code that runs its effects. */
export function passOver({ state }: Aggregate, world: World, workers: Workers): Pass {
  const { newId, tasks, heartbeats } = workers.shell;
  const kind = kindAt(state.ref);
  const decision = kind?.decide(state, world, {
    newId,
    isRunning: (object, task) => tasks.isRunning(object, task),
    silentSince: (launch) => heartbeats.silentSince(launch),
  });
  const act = () => {
    for (const effect of decision?.effects ?? []) kind?.run?.(effect, state, workers);
  };
  return { ...decision, act };
}

/** What the deciders call for, and observe-only mode holds back. */
export function withheldWork(world: World): ObjectFinding[] {
  const idle: Local = { newId: () => 'unused', isRunning: () => false, silentSince: () => world.now };
  const writes = everySubject(world.fleet).flatMap(({ state }) =>
    withheldIn(kindAt(state.ref)?.decide(state, world, idle) ?? {}),
  );
  const ofAutoscaler = autoscalerOf(world.fleet).withheld.map((line) =>
    write('autoscale', AUTOSCALER_REF, line),
  );
  // Two steps of one deletion can name the same write.
  const once = new Map(writes.map((each) => [`${each.action} ${each.object.uid} ${each.detail}`, each]));
  return [...once.values(), ...ofAutoscaler].map(({ action, object, detail }) =>
    finding(action, object, detail),
  );
}

/** The objects whose next step may have changed with a commit. */
export function affectedBy(change: Change, fleet: Fleet): ObjectRef[] {
  if (correctionIn(change.commit)) return everySubject(fleet).map(({ state }) => state.ref);
  return [change.object, ...ALL.flatMap((kind) => kind.affectedBy?.(change, fleet) ?? [])];
}

/** The objects whose next step may have changed with a Node. */
export function affectedByNode(node: KubeNode, fleet: Fleet): ObjectRef[] {
  const concerned = machinesConcernedWith(node, fleet);
  return ALL.flatMap((kind) => kind.affectedByNode?.(node, concerned, fleet) ?? []);
}

export function settleMsOf(object: ObjectRef, fleet: Fleet): number {
  return kindAt(object)?.settleMs?.(fleet, object) ?? 0;
}
