import type { NetworkFacts } from '../../resources/network.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Aggregate } from '../fleet/kinds.js';
import { type Network, planIsRejected, zonesOf } from '../network/state.js';

export function networkOf(aggregate: Aggregate | undefined): Network | undefined {
  return aggregate?.type === 'network' ? aggregate.state : undefined;
}

export function networksOf(fleet: Fleet): Network[] {
  return fleet.all('Network').flatMap((aggregate) => networkOf(aggregate) ?? []);
}

export function networkFactsOf(aggregate: Aggregate | undefined): NetworkFacts {
  const network = networkOf(aggregate);
  if (!network || !planIsRejected(network)) return {};
  return { rejectedZones: zonesOf(network).slice(network.plannedZones?.length) };
}
