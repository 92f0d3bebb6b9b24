// Where the pods will be once the Nodes that are dead or leaving have gone, and those on their way have come.

import { DrainStage } from '../../libs/gen/drover/v1/log.js';
import { annotationOf, isDaemon } from '../../libs/kube/pods.js';
import type { Node, Pod } from '../../libs/kube/scheduling.js';
import { isHeld } from '../../libs/kube/steering.js';
import type { Machine } from '../../libs/model/machine/state.js';
import { loadsOf, nodesToGo } from '../../libs/model/queries/moves.js';
import { loadOfMachine } from '../../libs/model/queries/sizes.js';
import { placeAsPlanned } from '../../libs/planner/loads.js';
import type { Load } from '../../libs/planner/types.js';
import { addFromTemplate, estimate } from '../../libs/scheduler/estimate.js';
import { type Host, hostOf } from '../../libs/scheduler/host.js';
import { largestFirst, moveOff, placeAll, type Stranded, whileDraining } from '../../libs/scheduler/move.js';
import { placeInBestOrder } from '../../libs/scheduler/repack.js';
import { Simulation } from '../../libs/scheduler/simulation.js';
import { parseDuration } from '../../libs/schema/duration.js';
import { groupBy } from '../../libs/util/collections.js';
import type { DecisionBuilder } from './decision.js';
import { type Refused, refusedThoughFitting } from './sightings.js';
import { machineOfNode } from './state/claims.js';
import type { ClusterState } from './state/cluster-state.js';
import type { Displacement } from './state/displaced.js';
import { inState } from './state/groups.js';
import { ageOf, STARTUP_MS } from './state/nodes.js';
import { isExpendable, isUnschedulable, mustLeave, takesRoom } from './state/pods.js';
import type { NodeTemplate } from './state/template.js';
import { nominatingNodes } from './steering/nominations.js';

/** With more pods than this, one Node too many matters less than a quick decision. */
const MAX_REPACKED = 100;

/** The pods that are on the lookout for a Node. */
export interface Demand {
  pending: Pod[];
  displacement: Displacement;
}

export interface Forecast {
  simulation: Simulation;
  /** The pending and the displaced pods that no Node, present or on its way, has room for. */
  waiting: Pod[];
  /** The name of the host for each pending pod that did not have to be packed onto one that is on its way. */
  placed: ReadonlyMap<Pod, string>;
  /** The Machine that each waiting pod was planned onto, while that is on its way or has just come. */
  planned: ReadonlyMap<Pod, Machine>;
  /** Those that are disputed are not in the simulation. */
  refused: Refused[];
  /** In the simulation, these have left their Nodes. */
  displaced: Displacement['pods'];
  /** The displaced pods that no ready Node has room for. */
  homeless: ReadonlySet<Pod>;
  /** By the name of an unneeded Node that is being removed: a pod of its own that cannot move. */
  stranded: ReadonlyMap<string, Stranded>;
  /** Whether a host is a real, ready Node that stays. */
  isHome(host: Host): boolean;
  /** Whether a host stands for a Node that is starting, on its way or about to be ordered. */
  isComing(host: Host): boolean;
}

/** The unschedulable pods for which a Node may be added. */
export function pendingPods(clusterState: ClusterState, decision: DecisionBuilder): Pod[] {
  const { podsByNode, options, now } = clusterState;
  const nominating = nominatingNodes(clusterState);
  return (podsByNode.get('') ?? []).filter((pod) => {
    if (
      !isUnschedulable(pod) ||
      nominating.has(pod.status.nominatedNodeName ?? '') ||
      isDaemon(pod) ||
      !takesRoom(pod, options, now)
    )
      return false;
    const delay = Math.max(
      options.newPodDelay,
      parseDuration(annotationOf(pod, 'pod-scale-up-delay') ?? '') ?? 0,
    );
    return delay === 0 || decision.hasPassed(Date.parse(pod.metadata.creationTimestamp) + delay);
  });
}

export function forecast(
  clusterState: ClusterState,
  { pending, displacement }: Demand,
  decision: DecisionBuilder,
): Forecast {
  const { cluster, leaving, nodeStates } = clusterState;
  const starting = startingNodes(clusterState, displacement);
  const simulation = simulateNodes(clusterState, displacement, starting);
  const namesOf = (pick: (node: Node) => boolean) => new Set(cluster.nodes.filter(pick).map(nameOf));
  const homes = namesOf((node) => nodeStates.get(node) === 'ready' && !leaving.has(node));
  const real = namesOf((node) => !starting.has(node));
  const isHome = ({ name }: Host) => homes.has(name);
  const isReal = ({ name }: Host) => real.has(name);

  const refused = simulation.attempt(
    () => {
      if (pending.length > 0) putBack(simulation, clusterState, displacement);
      return refusedThoughFitting(pending, { simulation, isReal }, clusterState, decision);
    },
    () => false,
  );
  const stranded = evacuate(clusterState, displacement, { simulation, isHome });
  for (const node of displacement.held) simulation.addHost(closed(drainingHostOf(node, clusterState)), []);

  const disputed = new Set(refused.flatMap(({ disputed, pods }) => (disputed ? pods : [])));
  const placed = new Map<Pod, string>();
  const believed = disputed.size > 0 ? pending.filter((pod) => !disputed.has(pod)) : pending;
  const { loads, machines } = addPlannedHosts(simulation, clusterState);
  const asPlanned = new Map<Pod, string>();
  const unplanned = placeAsPlanned(simulation, believed, loads, asPlanned);
  for (const [pod, host] of asPlanned) placed.set(pod, host);
  // The pods of dead and leaving Nodes may have their places on those that are yet to come.
  const unplaced = placeAll(
    simulation,
    largestFirst(unplanned),
    loads.size > 0 ? (host) => isReal(host) || !loads.has(host.name) : undefined,
    placed,
  );
  const homeless = placeAll(simulation, largestFirst([...displacement.pods.values()].flat()), isHome);
  const left = [...unplaced, ...placeAll(simulation, placeAsPlanned(simulation, homeless, loads, asPlanned))];
  return {
    simulation,
    waiting: placeAll(simulation, placeOnUpcoming(simulation, left, clusterState), undefined, placed),
    placed,
    planned: new Map(
      [...asPlanned].flatMap(([pod, host]) => {
        const machine = machines.get(host);
        return machine ? [[pod, machine] as const] : [];
      }),
    ),
    refused,
    displaced: displacement.pods,
    homeless: new Set(homeless),
    stranded,
    isHome,
    isComing: (host) => !isReal(host),
  };
}

/** Empties the Nodes whose removal would be called off for lack of room. */
function evacuate(
  clusterState: ClusterState,
  displacement: Displacement,
  { simulation, isHome }: Pick<Forecast, 'simulation' | 'isHome'>,
): Map<string, Stranded> {
  const { cluster, fleet, leaving, podsByNode } = clusterState;
  const isEvicting = (node: Node) => cluster.inspections.get(nameOf(node))?.stage === DrainStage.PODS;
  const evacuating = [...clusterState.evacuating]
    .filter((node) => !displacement.pods.has(node))
    .sort((a, b) => Number(isEvicting(b)) - Number(isEvicting(a)));
  const toGo = nodesToGo(fleet);
  const staysHome = (host: Host) => isHome(host) && !toGo.has(host.name);
  const stranded = new Map<string, Stranded>();
  const stillThere = evacuating.length > 0 ? [...leaving] : [];
  for (const node of stillThere) simulation.addHost(drainingHostOf(node, clusterState), []);
  for (const node of evacuating) {
    const name = nameOf(node);
    const machine = toGo.has(name) ? machineOfNode(node, fleet) : undefined;
    const loads = machine && loadsOf(machine, fleet);
    // A move's layout is tight. Only the watch shows each evicted pod, or its successor, exactly once.
    const inspected = loads && isEvicting(node) ? undefined : cluster.inspections.get(name)?.pods;
    const pods = inspected ?? podsByNode.get(name) ?? [];
    const left = drainInSimulation(
      node,
      pods,
      clusterState,
      { simulation, isHome: staysHome, loads },
      !inspected,
    );
    if (left) stranded.set(name, left);
  }
  for (const node of stillThere) simulation.removeHost(nameOf(node));
  return stranded;
}

export const drainingHostOf = (node: Node, { options }: ClusterState) =>
  whileDraining(hostOf(node), options.cordon);

export function drainInSimulation(
  node: Node,
  pods: readonly Pod[],
  clusterState: ClusterState,
  { simulation, isHome, loads }: Pick<Forecast, 'simulation' | 'isHome'> & { loads?: Map<string, Load> },
  mayReturn = false,
): Stranded | undefined {
  const moving = pods.filter(
    (pod) => mustLeave(pod, clusterState.options, clusterState.now) && !pod.metadata.deletionTimestamp,
  );
  const placeFirst = loads && ((all: readonly Pod[]) => placeAsPlanned(simulation, all, loads));
  return moveOff(simulation, drainingHostOf(node, clusterState), moving, { isHome, mayReturn, placeFirst });
}

const nameOf = ({ metadata }: Node) => metadata.name;

/** It takes no pod, whatever the pod tolerates. */
const closed = (host: Host): Host => ({ ...host, allocatable: { ...host.allocatable, pods: 0 } });

/** The scheduler counts a pod for as long as it is there, however overdue its end. */
const podsOn = (node: Node, { podsByNode, options }: ClusterState) =>
  (podsByNode.get(nameOf(node)) ?? []).filter((pod) => !isExpendable(pod, options));

/** Each with what it will be, with its DaemonSets' pods and its GPUs. */
function startingNodes({ sets }: ClusterState, { down }: Displacement): Map<Node, NodeTemplate> {
  return new Map(
    sets.flatMap(({ members, sizes }) =>
      inState(members, 'notStarted').flatMap(({ machine, node, trouble }) => {
        const template = sizes.templateOfMachine(machine);
        return node && template && !trouble && (!node.spec.unschedulable || isHeld(node)) && !down.has(node)
          ? [[node, template] as const]
          : [];
      }),
    ),
  );
}

function simulateNodes(
  clusterState: ClusterState,
  displacement: Displacement,
  starting: ReadonlyMap<Node, NodeTemplate>,
): Simulation {
  const { cluster, leaving, podsByNode, options, now } = clusterState;
  const simulation = new Simulation(cluster.surroundings);
  for (const node of cluster.nodes) {
    if (leaving.has(node)) continue;
    const pods = podsOn(node, clusterState);
    const template = starting.get(node);
    if (template) {
      addFromTemplate(simulation, template, nameOf(node));
      for (const pod of pods) if (!isDaemon(pod)) simulation.place(pod, nameOf(node));
    } else if (displacement.down.has(node)) {
      const moving = displacement.pods.get(node) ?? [];
      const staying = pods.filter((pod) => !moving.includes(pod));
      simulation.addHost(closed(hostOf(node)), staying);
    } else simulation.addHost(hostOf(node), pods);
  }
  for (const pod of podsByNode.get('') ?? []) {
    const nominated = pod.status.nominatedNodeName ?? '';
    if (nominatingNodes(clusterState).has(nominated) && takesRoom(pod, options, now))
      simulation.place(pod, nominated);
  }
  return simulation;
}

/** Makes the simulation show the cluster as the scheduler sees it now. */
function putBack(simulation: Simulation, clusterState: ClusterState, { down, pods }: Displacement): void {
  for (const node of clusterState.leaving)
    simulation.addHost(closed(hostOf(node)), podsOn(node, clusterState));
  for (const node of down) for (const pod of pods.get(node) ?? []) simulation.place(pod, nameOf(node));
}

/** Adds the Nodes that are on their way for certain pods. Gives their loads and those of new Nodes, by the host's name. */
function addPlannedHosts(simulation: Simulation, { sets, fleet, now }: ClusterState) {
  const loads = new Map<string, Load>();
  const machines = new Map<string, Machine>();
  const note = (name: string, load: Load, machine: Machine | undefined) => {
    loads.set(name, load);
    if (machine) machines.set(name, machine);
  };
  for (const { id, members, upcoming } of sets) {
    for (const { machine, node } of members) {
      const load = node && ageOf(node, now) < STARTUP_MS && loadOfMachine(machine, fleet);
      if (load) note(nameOf(node), load, machine);
    }
    for (const [index, { machine, template, load }] of upcoming.entries()) {
      if (!template || !load) continue;
      const name = `upcoming/${id}/planned/${index}`;
      addFromTemplate(simulation, template, name);
      note(name, load, machine);
    }
  }
  return { loads, machines };
}

/** Tries other orders too: a Node that is bought for a pod that only a poor order has left over may stay empty. */
function placeOnUpcoming(simulation: Simulation, pods: Pod[], clusterState: ClusterState): Pod[] {
  const pack = (some: Pod[]) => packAsOrdered(simulation, some, clusterState);
  if (pods.length > MAX_REPACKED || clusterState.sets.every(({ upcoming }) => upcoming.length === 0))
    return pack(pods);
  const left = simulation.attempt(
    () => pack(pods),
    ({ length }) => length === 0,
  );
  if (left.length === 0) return left;
  const isBetter = ({ length }: Pod[]) => length < left.length;
  const repacked = simulation.attempt(() => {
    pack([]);
    return placeInBestOrder(simulation, largestFirst(pods));
  }, isBetter);
  return isBetter(repacked) ? repacked : pack(pods);
}

/** Packs as the scale-up did, since a looser packing would leave pods over and ask for a Node too many. */
function packAsOrdered(simulation: Simulation, pods: Pod[], { sets }: ClusterState): Pod[] {
  const expecting = sets
    .filter(({ upcoming }) => upcoming.length > 0)
    .sort((a, b) => (a.record?.growthRank ?? 0) - (b.record?.growthRank ?? 0));
  let left = pods;
  for (const { id, upcoming } of expecting) {
    const unplanned = upcoming.flatMap(({ template, load }) => (load ? [] : (template ?? [])));
    for (const [size, [template, ...others]] of [...groupBy(unplanned, (each) => each).values()].entries()) {
      const [maxHosts, namePrefix] = [others.length + 1, `upcoming/${id}/${size}/`];
      const { hosts, placed } = estimate(simulation, left, template, { maxHosts, namePrefix });
      for (let index = hosts.length; index < maxHosts; index++)
        addFromTemplate(simulation, template, `${namePrefix}spare/${index}`);
      left = left.filter((pod) => !placed.has(pod));
    }
  }
  return left;
}
