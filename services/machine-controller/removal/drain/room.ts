// Whether the pods of a cordoned Node have somewhere to go.

import { DrainStage } from '../../../../libs/gen/drover/v1/log.js';
import { isReady } from '../../../../libs/kube/objects.js';
import { isDaemon, isFinished, isMirror, isUnprocessed, ownerOf } from '../../../../libs/kube/pods.js';
import type { Node, Pod } from '../../../../libs/kube/scheduling.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { loadsOf, nodesToGo } from '../../../../libs/model/queries/moves.js';
import { placeAsPlanned } from '../../../../libs/planner/loads.js';
import { type Host, hostOf } from '../../../../libs/scheduler/host.js';
import {
  largestFirst,
  moveOff,
  placeAll,
  type Stranded,
  whileDraining,
} from '../../../../libs/scheduler/move.js';
import { Simulation } from '../../../../libs/scheduler/simulation.js';
import { groupBy } from '../../../../libs/util/collections.js';
import { type Layout, needsSurroundings } from './layout.js';
import type { DrainTerms } from './terms.js';

/** A controller will make it again, on some other Node. */
export function needsRoom(pod: Pod, { priorityThreshold }: DrainTerms): boolean {
  const moves = ownerOf(pod) !== undefined && !isDaemon(pod) && !isMirror(pod);
  const live = !isFinished(pod) && !pod.metadata.deletionTimestamp;
  return moves && live && (pod.spec.priority ?? 0) >= priorityThreshold;
}

/**
 * Drains that have begun to evict, and pods that are about to be scheduled, take their room first.
 * Throws if a pod cannot be judged without a read that was forbidden.
 */
export function strandedOn(
  name: string,
  { nodes, pods, surroundings, forbidden }: Layout,
  terms: DrainTerms,
  fleet: Fleet,
): Stranded | undefined {
  const counted = pods.filter((pod) => (pod.spec.priority ?? 0) >= terms.priorityThreshold);
  const byNode = groupBy(counted, ({ spec }) => spec.nodeName ?? '');
  if (forbidden && byNode.get(name)?.some((pod) => needsRoom(pod, terms) && needsSurroundings(pod)))
    throw forbidden;
  const simulation = new Simulation(surroundings);
  for (const node of nodes) simulation.addHost(hostOf(node), byNode.get(node.metadata.name) ?? []);
  const loads = fleet
    .linkedTo(name)
    .map((machine) => loadsOf(machine, fleet))
    .find(Boolean);
  const toGo = loads ? nodesToGo(fleet) : undefined;
  const placeFirst = (some: readonly Pod[]) => (loads ? placeAsPlanned(simulation, some, loads) : [...some]);
  const homes = new Set(
    nodes
      .filter((node) => isReady(node) && !isBeingDeleted(node, fleet) && !toGo?.has(node.metadata.name))
      .map(({ metadata }) => metadata.name),
  );
  const isHome = (host: Host) => homes.has(host.name);
  const move = (node: Node, mayReturn: boolean) => {
    const moving = simulation.podsOn(node.metadata.name).filter((pod) => needsRoom(pod, terms));
    return moveOff(simulation, whileDraining(hostOf(node), false), moving, { isHome, mayReturn, placeFirst });
  };

  placeAll(
    simulation,
    largestFirst(placeFirst(counted.filter((pod) => isUnprocessed(pod) && !isDaemon(pod)))),
    isHome,
  );
  for (const node of nodes) if (node.metadata.name !== name && isEvicting(node, fleet)) move(node, true);
  const own = nodes.find(({ metadata }) => metadata.name === name);
  return own && move(own, !terms.forSavings);
}

const isBeingDeleted = ({ metadata }: Node, fleet: Fleet) =>
  fleet.linkedTo(metadata.name).some(({ node, drained }) => node?.uid === metadata.uid && drained);

const isEvicting = ({ metadata }: Node, fleet: Fleet) =>
  fleet
    .linkedTo(metadata.name)
    .some(({ node, drain }) => node?.uid === metadata.uid && drain?.stage === DrainStage.PODS);
