// The rules among pods, in the terms that the packing understands.
import type { Pod } from '../kube/scheduling.js';
import { labelOf } from '../resources/selector.js';
import { type CountedSpread, floorOf } from '../scheduler/demand.js';
import { clash, footprintOf } from '../scheduler/footprint.js';
import type { Host } from '../scheduler/host.js';
import { needsOf } from '../scheduler/needs.js';
import type { Simulation } from '../scheduler/simulation.js';
import { NodeLabel } from '../schema/well-known.js';
import type { Spread } from './packing/problem.js';

const isByHost = ({ rule }: CountedSpread) => rule.scope.topologyKey === NodeLabel.hostname;

/** The pod's spread over zones, or other domains of several hosts. */
export const wideSpreadOf = (simulation: Simulation, pod: Pod): CountedSpread | undefined =>
  simulation.spreadsOf(pod).find((spread) => !isByHost(spread));

/** Whether the pod has a rule that the packing cannot express, so that only the simulation can place it. */
export function isTangled(simulation: Simulation, pod: Pod): boolean {
  const { affinity, footprint } = needsOf(pod);
  const spreads = simulation.spreadsOf(pod);
  // Unless some host has none of them, each new host may take more than `maxSkew`.
  const isRising = (spread: CountedSpread) => floorOf(spread) > 0 || spread.topology.domains === 0;
  return (
    affinity.length > 0 ||
    footprint.antiAffinity.some(({ topologyKey }) => topologyKey !== NodeLabel.hostname) ||
    spreads.filter((spread) => !isByHost(spread)).length > 1 ||
    spreads.some((spread) => !spread.rule.selectsItself || (isByHost(spread) && isRising(spread)))
  );
}

export function mayExclude(simulation: Simulation, pod: Pod): boolean {
  const { ports, antiAffinity } = footprintOf(pod);
  return ports.length + antiAffinity.length > 0 || simulation.spreadsOf(pod).some(isByHost);
}

/** Whether `pod` keeps `other` off its host. */
export function excludes(simulation: Simulation, pod: Pod, other: Pod): boolean {
  const { ports, antiAffinity } = footprintOf(pod);
  return (
    ports.some((port) => footprintOf(other).ports.some((each) => clash(port, each))) ||
    antiAffinity.some(({ filter }) => simulation.selects(filter, other)) ||
    simulation
      .spreadsOf(pod)
      .some(
        (spread) =>
          isByHost(spread) && spread.rule.maxSkew === 1 && simulation.selects(spread.rule.filter, other),
      )
  );
}

/** How many pods like this one the host may get, whatever their size. */
export function capOn(simulation: Simulation, pod: Pod, host: Host): number {
  if (!simulation.admits(pod, host.name)) return 0;
  let cap = excludes(simulation, pod, pod) ? 1 : Number.POSITIVE_INFINITY;
  for (const spread of simulation.spreadsOf(pod)) {
    const count = spread.tally.around(host);
    if (count === undefined) return 0;
    if (isByHost(spread)) cap = Math.min(cap, spread.rule.maxSkew - count);
  }
  return cap;
}

export const domainOf = ({ rule, topology }: CountedSpread, host: Host): string | undefined =>
  topology.includes(host) ? labelOf(host.labels, rule.scope.topologyKey) : undefined;

/**
 * Pours `count` pods into the domains, the emptiest first, as the scheduler's filter makes them go. `open` has
 * the domain of each kind that takes them. A domain that none is in keeps its count, and so caps the others.
 */
export function levelled(
  { rule, tally }: CountedSpread,
  known: readonly string[],
  open: readonly (string | undefined)[],
  count: number,
): Omit<Spread, 'index' | 'domainOf'> & { names: string[] } {
  const names = [...new Set([...known, ...open.filter((name) => name !== undefined)])];
  const base = names.map((name) => tally.byDomain.get(name) ?? 0);
  const isOpen = names.map((name) => open.includes(name));
  const floor = names.length < rule.minDomains ? 0 : Math.min(...base.filter((_, index) => !isOpen[index]));
  const ceiling = floor + rule.maxSkew;
  const needed = (level: number) =>
    base.reduce((sum, pods, index) => sum + (isOpen[index] ? Math.max(0, level - pods) : 0), 0);
  let level = 0;
  while (isOpen.includes(true) && level < ceiling && needed(level + 1) <= count) level++;
  const where = (most: number) => isOpen.map((each) => (each ? most : 0));
  return {
    names,
    base,
    maxSkew: rule.maxSkew,
    low: where(level),
    high: where(Math.min(ceiling, level + rule.maxSkew)),
  };
}
