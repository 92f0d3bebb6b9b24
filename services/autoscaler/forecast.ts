// Where the pods will be once the Nodes that are leaving have left, and those on their way have come.
import type { Node, Pod } from '../../libs/kube/scheduling.js';
import { addFromTemplate, estimate } from '../../libs/scheduler/estimate.js';
import { type Host, hostOf } from '../../libs/scheduler/host.js';
import { requestsOf } from '../../libs/scheduler/resources.js';
import { Simulation } from '../../libs/scheduler/simulation.js';
import { parseDuration } from '../../libs/schema/duration.js';
import type { DecisionBuilder } from './decision.js';
import { GIB } from './options.js';
import type { ClusterState } from './state/cluster-state.js';
import { inState } from './state/groups.js';
import { annotationOf, isDaemon, isExpendable, isUnschedulable, mustLeave, takesRoom } from './state/pods.js';

const MEMORY_PER_MILLICORE = (4 * GIB) / 1000;

export interface Forecast {
  simulation: Simulation;
  /** The pending pods that no Node, present or on its way, has room for. */
  waiting: Pod[];
  /** By the name of a Node that is being removed: a pod of its own that fits nowhere else. */
  stranded: ReadonlyMap<string, Pod>;
  /** Whether a host is a real, ready Node that stays. */
  isHome(host: Host): boolean;
}

/** The unschedulable pods for which a Node may be added. */
export function pendingPods({ podsByNode, options, now }: ClusterState, decision: DecisionBuilder): Pod[] {
  return (podsByNode.get('') ?? []).filter((pod) => {
    if (
      !isUnschedulable(pod) ||
      pod.status.nominatedNodeName ||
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

export function forecast(clusterState: ClusterState, pending: Pod[]): Forecast {
  const { cluster, leaving, nodeStates, recorded } = clusterState;
  const simulation = simulateNodes(clusterState);
  const homes = new Set(
    cluster.nodes.filter((node) => nodeStates.get(node) === 'ready' && !leaving.has(node)).map(nameOf),
  );
  const isHome = ({ name }: Host) => homes.has(name);

  const stranded = new Map<string, Pod>();
  for (const { node } of Object.values(recorded.removals)) {
    const pods = cluster.inspections.get(node)?.pods ?? [];
    const [left] = placeAll(
      simulation,
      largestFirst(pods.filter((pod) => needsAnotherNode(pod, clusterState))),
      isHome,
    );
    if (left) stranded.set(node, left);
  }
  const waiting = placeOnUpcoming(simulation, placeAll(simulation, largestFirst(pending)), clusterState);
  return { simulation, waiting, stranded, isHome };
}

export const needsAnotherNode = (pod: Pod, { options, now }: ClusterState) =>
  mustLeave(pod, options, now) && !pod.metadata.deletionTimestamp;

/** Gives the pods that found no host. One pod can make room for another, by affinity or spread. */
export function placeAll(simulation: Simulation, pods: Pod[], accept?: (host: Host) => boolean): Pod[] {
  const left = pods.filter((pod) => {
    const host = simulation.findHost(pod, accept);
    if (host) simulation.place(pod, host);
    return !host;
  });
  return left.length > 0 && left.length < pods.length ? placeAll(simulation, left, accept) : left;
}

export function largestFirst(pods: readonly Pod[]): Pod[] {
  const sizeOf = (pod: Pod) => {
    const { cpu = 0, memory = 0 } = requestsOf(pod);
    return cpu + memory / MEMORY_PER_MILLICORE;
  };
  return pods
    .map((pod) => ({ pod, priority: pod.spec.priority ?? 0, size: sizeOf(pod) }))
    .sort((a, b) => b.priority - a.priority || b.size - a.size)
    .map(({ pod }) => pod);
}

const nameOf = ({ metadata }: Node) => metadata.name;

/** A Node that is starting stands there as it will be, with its DaemonSets' pods and its GPUs. */
function simulateNodes({ cluster, sets, leaving, podsByNode, options, now }: ClusterState): Simulation {
  const simulation = new Simulation(cluster.surroundings);
  const starting = new Map(
    sets.flatMap(({ members, template }) =>
      inState(members, 'notStarted')
        .filter(({ trouble }) => !trouble)
        .map(({ node }) => [node, template] as const),
    ),
  );
  const present = new Set<string>();
  for (const node of cluster.nodes) {
    if (leaving.has(node)) continue;
    const name = nameOf(node);
    // The scheduler counts a pod for as long as it is there, however overdue its end.
    const pods = (podsByNode.get(name) ?? []).filter((pod) => !isExpendable(pod, options));
    const template = node.spec.unschedulable ? undefined : starting.get(node);
    present.add(name);
    if (template) {
      addFromTemplate(simulation, template, name);
      for (const pod of pods) if (!isDaemon(pod)) simulation.place(pod, name);
    } else simulation.addHost(hostOf(node), pods);
  }
  for (const pod of podsByNode.get('') ?? []) {
    const nominated = pod.status.nominatedNodeName ?? '';
    if (present.has(nominated) && takesRoom(pod, options, now)) simulation.place(pod, nominated);
  }
  return simulation;
}

/** Packs as the scale-up did, since a looser packing would leave pods over and ask for a Node too many. */
function placeOnUpcoming(simulation: Simulation, pods: Pod[], { sets }: ClusterState): Pod[] {
  const expecting = sets
    .filter(({ upcoming }) => upcoming > 0)
    .sort((a, b) => (a.record?.growthRank ?? 0) - (b.record?.growthRank ?? 0));
  let left = pods;
  for (const { id, template, upcoming } of expecting) {
    if (!template || left.length === 0) continue;
    const namePrefix = `upcoming/${id}/`;
    const { hosts, placed } = estimate(simulation, left, template, { maxHosts: upcoming, namePrefix });
    for (let index = hosts.length; index < upcoming; index++)
      addFromTemplate(simulation, template, `${namePrefix}spare/${index}`);
    left = left.filter((pod) => !placed.has(pod));
  }
  return expecting.length > 0 ? placeAll(simulation, left) : left;
}
