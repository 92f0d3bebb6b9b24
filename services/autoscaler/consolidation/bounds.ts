// The minimums and maximums of the sets and of the cluster, for the planner.
import type { Node } from '../../../libs/kube/scheduling.js';
import { spareReplicas } from '../down/assess.js';
import type { Bound } from '../solver/problem.js';
import type { ClusterState } from '../state/cluster-state.js';
import { amountsOfNode, amountsOfTemplate, limitsOf } from '../state/totals.js';
import type { SetOffer } from './offers.js';

/** `going` are the Nodes that a scale-down is about to take. Bounds that nothing can reach are left out. */
export function boundsOf(offers: SetOffer[], going: ReadonlySet<Node>, clusterState: ClusterState): Bound[] {
  const { groups, cluster, leaving, totals, options } = clusterState;
  const ofSets = groups.flatMap((group) => {
    const nodes = group.members.flatMap(({ node }) => node ?? []);
    return between(
      spareReplicas(group, clusterState) - nodes.filter((node) => going.has(node)).length,
      group.bounds.max - group.set.spec.replicas,
      offers.filter((offer) => offer.group === group).map(({ id }) => [id, 1]),
      nodes
        .filter((node) => !going.has(node) && !leaving.has(node))
        .map(({ metadata }) => [metadata.name, 1]),
    );
  });
  const staying = cluster.nodes
    .filter((node) => !leaving.has(node) && !going.has(node))
    .map((node) => ({ id: node.metadata.name, amounts: amountsOfNode(node) }));
  const buyable = offers.map(({ id, template }) => ({ id, amounts: amountsOfTemplate(template) }));
  const ofCluster = limitsOf(options).flatMap(({ name, min, max }) => {
    const amountsIn = (all: typeof staying) =>
      all.map(({ id, amounts }): Amount => [id, amounts.get(name) ?? 0]);
    const frees = amountsIn(staying);
    return between(sumOf(frees) - min, max - (totals.get(name) ?? 0), amountsIn(buyable), frees);
  });
  const mostNew = cluster.pods.length;
  return [...ofSets, ...ofCluster].filter(({ room, takes, frees, duringOverlap }) =>
    duringOverlap ? room < mostNew * Math.max(0, ...takes.values()) : room < -sumOf([...frees]),
  );
}

type Amount = [string, number];

const sumOf = (amounts: Amount[]) => amounts.reduce((sum, [, amount]) => sum + amount, 0);

function between(aboveMinimum: number, belowMaximum: number, takes: Amount[], frees: Amount[]): Bound[] {
  const negated = (amounts: Amount[]) => new Map(amounts.map(([id, amount]) => [id, -amount]));
  return [
    { room: aboveMinimum, takes: negated(takes), frees: negated(frees), duringOverlap: false },
    { room: belowMaximum, takes: new Map(takes), frees: new Map(frees), duringOverlap: true },
  ];
}
