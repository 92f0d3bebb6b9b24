// Keeps moves from gathering the spot Nodes in one pool, which a scale-up took care to spread.
import { purchaseOf } from '../../../libs/model/queries/prices.js';
import { totalRequest } from '../../../libs/scheduler/resources.js';
import type { Bound, Site } from '../solver/problem.js';
import { poolOf } from '../state/choices.js';
import type { ClusterState } from '../state/cluster-state.js';
import { coresOf, LARGE_NODE_CORES, POOL_SHARE } from '../up/evenness.js';
import type { SetOffer } from './offers.js';
import { sourcesOf } from './sources.js';

/** A bound for each of hundreds of pools would slow the planner, and only a cheap pool attracts so much. */
const CHEAPEST = 8;

/** A pool that has more than its share already only gets no more. A set of one size has no other pool. */
export function poolBounds(offers: SetOffer[], sites: Site[], clusterState: ClusterState): Bound[] {
  const chosen = offers.filter(({ market, instanceType }) => market === 'spot' && instanceType);
  if (chosen.length === 0) return [];
  const held = sites.flatMap(({ host: { name, allocatable }, fixed, moving, terms }) => {
    const machine = sourcesOf(clusterState).get(name)?.machine;
    if (!machine || terms?.market !== 'spot') return [];
    const shareOf = (resource: string) =>
      totalRequest([...fixed, ...moving], resource) / (allocatable[resource] || 1);
    const cores = Math.ceil((allocatable.cpu ?? 0) / 1000);
    const used = cores * Math.max(shareOf('cpu'), shareOf('memory'));
    return { name, pool: poolOf(purchaseOf(clusterState.fleet, machine)), cores, used };
  });
  const most = Math.max(
    LARGE_NODE_CORES,
    Math.ceil(held.reduce((sum, { used }) => sum + used, 0) * POOL_SHARE),
  );
  const cheapestFor = (resource: string) => {
    const rateOf = ({ hourly, steadyHourly = hourly, template }: SetOffer) =>
      steadyHourly / (template.host.allocatable[resource] || 1);
    return chosen.toSorted((a, b) => rateOf(a) - rateOf(b)).slice(0, CHEAPEST);
  };
  const pools = new Set([...cheapestFor('cpu'), ...cheapestFor('memory')].map(({ pool }) => pool));
  const tooLarge = chosen.filter((offer) => coresOf(offer) > most);
  return [
    { room: 0, takes: new Map(tooLarge.map(({ id }) => [id, 1])), frees: new Map(), duringOverlap: false },
    ...[...pools].map((pool): Bound => {
      const nodes = held.filter((each) => each.pool === pool);
      return {
        room: most - nodes.reduce((sum, { cores }) => sum + cores, 0),
        takes: new Map(
          chosen.filter((offer) => offer.pool === pool).map((offer) => [offer.id, coresOf(offer)]),
        ),
        frees: new Map(nodes.map(({ name, cores }) => [name, cores])),
        duringOverlap: false,
      };
    }),
  ];
}
