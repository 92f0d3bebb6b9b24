// How far a fault that has taken many Nodes down reaches.

import type { Node } from '../../../libs/kube/scheduling.js';
import { oncePerObject } from '../../../libs/scheduler/memo.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { ClusterState } from './cluster-state.js';
import { type Group, inState } from './groups.js';
import { isTroubled } from './members.js';

interface Tally {
  working: number;
  broken: number;
}

const tallyByZone = oncePerObject(({ cluster, nodeStates }: ClusterState) => {
  const count = (nodes: Node[], state: string) =>
    nodes.filter((node) => nodeStates.get(node) === state).length;
  const zones = groupBy(cluster.nodes, ({ metadata }) => metadata.labels?.[NodeLabel.zone] ?? '');
  return new Map(
    [...zones].map(([zone, nodes]): [string, Tally] => [
      zone,
      { working: count(nodes, 'ready'), broken: count(nodes, 'unready') },
    ]),
  );
});

function tallyOfZone({ template }: Group, clusterState: ClusterState): Tally {
  return (
    tallyByZone(clusterState).get(template?.host.labels[NodeLabel.zone] ?? '') ?? { working: 0, broken: 0 }
  );
}

const isHit = ({ working, broken }: Tally) => broken > 0 && broken >= working;

/**
 * While too many of the cluster's Nodes are not ready, a set grows only if the fault has spared it: by its own
 * Nodes, or by its zone's if it has none. Undefined if it may grow.
 */
export function whyCaughtInOutage(group: Group, clusterState: ClusterState): string | undefined {
  if (clusterState.healthy) return undefined;
  const { members } = group;
  const own = { working: inState(members, 'ready').length, broken: members.filter(isTroubled).length };
  if (isHit(own)) return 'too many of its Nodes are not ready';
  return own.working === 0 && isHit(tallyOfZone(group, clusterState))
    ? 'too many Nodes in its zone are not ready'
    : undefined;
}

/** All of its Nodes have died, or all of its zone's, so a new one is likely to fail too. */
export function hasDiedOut(group: Group, clusterState: ClusterState): boolean {
  const served = group.members.filter(({ machine }) => machine.node?.wasEverReady);
  const { working, broken } = tallyOfZone(group, clusterState);
  return (
    (served.length > 1 && served.every(({ machine }) => !machine.node?.ready)) ||
    (broken > 1 && working === 0)
  );
}
