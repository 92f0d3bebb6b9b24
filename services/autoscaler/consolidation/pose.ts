// Turns the cluster's state into a problem for the planner.
import { createHash } from 'node:crypto';
import { isTainted, TO_BE_DELETED } from '../../../libs/kube/marks.js';
import { isDaemon, isMirror } from '../../../libs/kube/pods.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import { workloadOf } from '../../../libs/model/autoscaler/state.js';
import { priceOf } from '../../../libs/model/queries/prices.js';
import { attachmentsOf } from '../../../libs/scheduler/attachments.js';
import { footprintOf } from '../../../libs/scheduler/footprint.js';
import { obtain, oncePerObject } from '../../../libs/scheduler/memo.js';
import type { Surroundings } from '../../../libs/scheduler/simulation.js';
import { volumeNeedsOf } from '../../../libs/scheduler/volumes.js';
import { Label } from '../../../libs/schema/well-known.js';
import { timestamp } from '../../../libs/views/metadata.js';
import type { Forecast } from '../forecast.js';
import { discarding, fillReadyNodes } from '../headroom/room.js';
import type { Wanted } from '../headroom/wanted.js';
import type { KnownSurroundings, Problem, Site } from '../solver/problem.js';
import type { ClusterState } from '../state/cluster-state.js';
import { priorityOf } from '../up/expanders.js';
import { boundsOf } from './bounds.js';
import { offersOf } from './offers.js';
import { poolBounds } from './pools.js';
import { tookPodsLately } from './rest.js';
import { type Source, sourcesOf, whyStays, whyUnpriced } from './sources.js';

/** What the cluster will be like, and the room that is to be kept in it. */
export interface Outlook {
  forecast: Forecast;
  wanted: Wanted[];
}

/** `whyElse` gives a reason of the caller's for a Node to stay. */
export function pose(
  clusterState: ClusterState,
  { forecast, wanted }: Outlook,
  whyElse: (source: Source) => string | undefined,
): Problem {
  const { cluster, leaving } = clusterState;
  const { simulation, isHome } = forecast;
  const going = new Set<Node>();
  const imagined = new Set(wanted.map(({ pod }) => pod));
  const sites = discarding(simulation, () => {
    fillReadyNodes(wanted, forecast);
    return cluster.nodes.flatMap((node): Site | [] => {
      const { name } = node.metadata;
      if (leaving.has(node) || !simulation.hasHost(name)) return [];
      const host = { volumeLimits: cluster.surroundings.volumeLimits(name), ...simulation.hostNamed(name) };
      const pods = simulation.podsOn(name).filter(({ metadata }) => !metadata.deletionTimestamp);
      const site: Site & Record<'fixed' | 'moving', Pod[]> = { host, fixed: [], moving: [] };
      for (const pod of pods) {
        if (isDaemon(pod) || isMirror(pod)) site.fixed.push(pod);
        // One object stands for all the pods of a Headroom.
        else site.moving.push(imagined.has(pod) ? { ...pod } : pod);
      }
      const isUnneeded = host.taints.some(({ key }) => key === TO_BE_DELETED) && !isTainted(node);
      if (isUnneeded) going.add(node);
      if (isUnneeded || !isHome(host)) return site;
      const real = imagined.size > 0 ? pods.filter((pod) => !imagined.has(pod)) : pods;
      return { ...site, terms: termsOf(node, real, clusterState, whyElse) };
    });
  });
  const offers = [...offersOf(clusterState).values()];
  const pods = [
    ...sites.flatMap(({ fixed, moving }) => [fixed, moving]),
    ...offers.map(({ template }) => template.pods),
  ];
  return {
    sites: sites.sort((a, b) => (a.host.name < b.host.name ? -1 : 1)),
    offers: offers.map(({ group: _, ...offer }) => offer),
    bounds: [...boundsOf(offers, going, clusterState), ...poolBounds(offers, sites, clusterState)],
    surroundings: surroundingsOf(pods, cluster.surroundings),
    rounds: 1,
  };
}

function termsOf(
  node: Node,
  pods: Pod[],
  clusterState: ClusterState,
  whyElse: (source: Source) => string | undefined,
): Site['terms'] {
  const { fleet, now } = clusterState;
  const source = sourcesOf(clusterState).get(node.metadata.name);
  const isSpot =
    source?.machine.vm?.instance.interruptible || Label.interruptible in (node.metadata.labels ?? {});
  const market = isSpot ? 'spot' : 'on-demand';
  if (!source)
    return { hourly: 0, market, priority: Number.MIN_SAFE_INTEGER, stays: 'it is in no autoscaled set' };
  const { hourly = 0, steadyHourly } = priceOf(fleet, source.machine) ?? {};
  const { retryAt = 0 } = source.machine.abort ?? {};
  const stays =
    whyUnpriced(source, clusterState) ??
    whyStays(source, pods, clusterState) ??
    (retryAt > now ? `its last removal failed, so it rests until ${timestamp(retryAt)}` : undefined) ??
    (tookPodsLately(node, clusterState)
      ? 'it has taken the pods of a move within the last hour'
      : undefined) ??
    whyElse(source);
  return { hourly, steadyHourly, market, priority: priorityOf(source.group, clusterState), stays };
}

/** Notes what the scheduler's filters look up for these pods. */
function surroundingsOf(podLists: (readonly Pod[])[], all: Surroundings): KnownSurroundings {
  const known: KnownSurroundings = {
    namespaces: new Map(),
    claims: new Map(),
    volumes: new Map(),
    classes: new Map(),
  };
  const noting = {
    claim: (namespace: string, name: string) =>
      obtain(known.claims, `${namespace}/${name}`, () => all.claim(namespace, name)),
    volume: (name: string) => obtain(known.volumes, name, () => all.volume(name)),
    storageClass: (name: string) => obtain(known.classes, name, () => all.storageClass(name)),
  };
  for (const pods of podLists) {
    for (const pod of pods) {
      const { namespace = 'default' } = pod.metadata;
      if (!known.namespaces.has(namespace)) known.namespaces.set(namespace, all.namespaceLabels(namespace));
      if (!pod.spec.volumes?.length) continue;
      volumeNeedsOf(pod, noting);
      attachmentsOf(pod, noting);
    }
  }
  return known;
}

/** Stands in for the likeness, which would take seconds for all the pods of a large cluster. */
const kindOf = oncePerObject((pod: Pod) => {
  const { cpu, memory } = footprintOf(pod);
  return [workloadOf(pod), pod.metadata.labels?.['controller-revision-hash'], cpu, memory].join();
});

/** The same for as long as another search would find the same. A swing of a spot price does not change it. */
export function keyOf({ sites, offers, bounds, surroundings }: Problem): string {
  const hash = createHash('sha256');
  const add = (part: unknown) => hash.update(JSON.stringify(part));
  for (const { host, fixed, moving, terms } of sites)
    add([host, [...fixed, ...moving].map(kindOf).sort(), terms && { ...terms, hourly: 0 }]);
  for (const { id, steadyHourly, priority, template } of offers)
    add([id, steadyHourly, priority, template.host.allocatable, template.host.taints, template.pods.length]);
  add(bounds.map(({ room }) => room));
  add([...surroundings.volumes.keys()].sort());
  return hash.digest('hex');
}
