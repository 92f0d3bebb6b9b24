// Where a Node's pods go when they are evicted.

import { TO_BE_DELETED } from '../kube/marks.js';
import { qualifiedName } from '../kube/objects.js';
import { isDaemon, isMirror } from '../kube/pods.js';
import type { Pod } from '../kube/scheduling.js';
import type { Host } from './host.js';
import { CORDON } from './node-rules.js';
import { requestsOf } from './resources.js';
import type { Simulation } from './simulation.js';

const MEMORY_PER_MILLICORE = (4 * 2 ** 30) / 1000;

export interface Stranded {
  pod: Pod;
  /** It tolerates the cordon, so its replacement may land on the same Node. Otherwise it fits nowhere. */
  returns: boolean;
}

export interface Move {
  /** The hosts that may take a pod. */
  isHome(host: Host): boolean;
  /** Whether a pod that could land on the cordoned Node again is evicted all the same. */
  mayReturn: boolean;
  /** Places the pods that have a planned host, and gives the rest. */
  placeFirst?(pods: readonly Pod[]): Pod[];
}

/** The host as the scheduler sees it during a drain. With `cordon` unset it is only tainted. */
export function whileDraining(host: Host, cordon: boolean): Host {
  const unschedulable = cordon || host.unschedulable;
  const marks = [{ key: TO_BE_DELETED, effect: 'NoSchedule' }, ...(unschedulable ? [CORDON] : [])];
  return { ...host, unschedulable, taints: [...host.taints, ...marks] };
}

/**
 * Places the pods elsewhere, and gives one that cannot be. The drained host stays in the simulation with its
 * own daemons: until its VM has ended, the scheduler still counts it as a domain to spread over.
 */
export function moveOff(
  simulation: Simulation,
  drained: Host,
  pods: readonly Pod[],
  { isHome, mayReturn, placeFirst }: Move,
): Stranded | undefined {
  const { name } = drained;
  const staying = simulation.podsOn(name).filter((pod) => isDaemon(pod) || isMirror(pod));
  if (simulation.hasHost(name)) simulation.removeHost(name);
  simulation.addHost(drained, staying);
  const returning = mayReturn ? undefined : pods.find((pod) => !simulation.whyNot(pod, name));
  if (returning) return { pod: returning, returns: true };
  const stays = (host: Host) => isHome(host) && !host.taints.some(({ key }) => key === TO_BE_DELETED);
  const [pod] = placeAll(simulation, largestFirst(placeFirst?.(pods) ?? pods), stays);
  return pod && { pod, returns: false };
}

export function describeStranded({ pod, returns }: Stranded): string {
  return returns
    ? `pod ${qualifiedName(pod)} tolerates the cordon, so its replacement could land on the same Node`
    : `no other Node has room for pod ${qualifiedName(pod)}`;
}

/** Gives the pods that found no host. One pod can make room for another, by affinity or spread. */
export function placeAll(
  simulation: Simulation,
  pods: Pod[],
  accept?: (host: Host) => boolean,
  placed?: Map<Pod, string>,
): Pod[] {
  const left = pods.filter((pod) => {
    const host = simulation.findHost(pod, accept);
    if (host) simulation.place(pod, host);
    if (host) placed?.set(pod, host);
    return !host;
  });
  return left.length > 0 && left.length < pods.length ? placeAll(simulation, left, accept, placed) : left;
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
