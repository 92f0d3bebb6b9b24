// States a question about pods and Nodes as a packing problem, and reads the answer back.
import type { Pod } from '../kube/scheduling.js';
import { addFromTemplate } from '../scheduler/estimate.js';
import type { Host } from '../scheduler/host.js';
import { addCount, obtain } from '../scheduler/memo.js';
import type { Simulation } from '../scheduler/simulation.js';
import { groupBy } from '../util/collections.js';
import { type Item, type Kind, type Problem, type Size, suits } from './packing/problem.js';
import { solve } from './packing/solve.js';
import { capOn, domainOf, excludes, levelled, mayExclude, wideSpreadOf } from './rules.js';
import { labelKeysOf, looksOf } from './shortlist.js';
import type { Choice } from './types.js';

const USUAL = ['cpu', 'memory', 'pods'];

/** Somewhere that pods can go: a host of the simulation, or a new Node. */
export type Site<C> = {
  price: number;
  /** Of each limit. */
  takes: number[];
} & ({ host: string; own: readonly Pod[]; choice?: undefined } | { choice: C; host?: undefined });

export interface Question<C> {
  /** It holds none of the pods, and is left as it was. */
  simulation: Simulation;
  /** The pods in groups of alike ones, the sites' own included. */
  groups: Pod[][];
  sites: Site<C>[];
  limits: number[];
  scatterPrice?: number;
  work: number;
}

/** A Node of the answer, and how many pods it gets of each group, besides its own. */
export interface Filled<C> {
  site: Site<C>;
  added: Map<Pod[], number>;
}

export function pack<C extends Choice>(question: Question<C>): Filled<C>[] {
  const { simulation, groups, sites, work } = question;
  const bins = simulation.attempt(
    () => solve(problemOf(question), work),
    () => false,
  );
  return bins.map(({ kind, added }) => ({
    site: sites[kind.index] as Site<C>,
    added: new Map([...added].map(([item, count]) => [groups[item.index] as Pod[], count])),
  }));
}

/** Adds a host for each choice, which the problem asks as it is solved. */
function problemOf<C extends Choice>({
  simulation,
  groups,
  sites,
  limits,
  scatterPrice = 0,
}: Question<C>): Problem {
  const exampleOf = ({ index }: Item) => groups[index]?.[0] as Pod;
  const needs = groups.map(([pod]) => simulation.sizeOf(pod as Pod));
  const others = [...new Set(needs.flatMap(Object.keys))].filter((name) => !USUAL.includes(name));
  const sizeBy = (amountOf: (resource: string) => number): Size => ({
    cpu: amountOf('cpu'),
    memory: amountOf('memory'),
    pods: amountOf('pods'),
    others: others.map(amountOf),
  });
  const items = groups.map(
    (pods, index): Item => ({
      index,
      count: pods.length,
      size: sizeBy((name) => needs[index]?.[name] ?? 0),
      rivals: [],
      isPicky: false,
      spread: undefined,
    }),
  );
  findRivals(simulation, items, exampleOf);

  const spreading = items.flatMap((item) => {
    const counted = wideSpreadOf(simulation, exampleOf(item));
    return counted ? { item, counted, known: counted.topology.names } : [];
  });
  const itemOf = new Map(
    items.flatMap((item) => (groups[item.index] ?? []).map((pod) => [pod, item] as const)),
  );
  const hosts = sites.map((site, index) => {
    const name = site.host ?? `probe/${index}`;
    if (site.choice) addFromTemplate(simulation, site.choice.template, name);
    return simulation.hostNamed(name);
  });
  const capsOn = (host: Host) => {
    const caps = new Float64Array(items.length).fill(-1);
    return (item: Item) => {
      if (caps[item.index] === -1) caps[item.index] = Math.max(0, capOn(simulation, exampleOf(item), host));
      return caps[item.index] ?? 0;
    };
  };
  // Sizes are the packing's business, so one boundless host answers for all the choices that look the same.
  const keys = labelKeysOf(items.map(exampleOf));
  const byLooks = new Map<string, Kind['capOf']>();
  const capsFor = (choice: C) =>
    obtain(byLooks, looksOf(choice, keys), () => {
      const { host, pods } = choice.template;
      const name = `probe/boundless/${byLooks.size}`;
      const allocatable = Object.fromEntries(
        [...USUAL, ...others].map((each) => [each, Number.MAX_SAFE_INTEGER]),
      );
      addFromTemplate(simulation, { host: { ...host, allocatable, volumeLimits: {} }, pods }, name);
      return capsOn(simulation.hostNamed(name));
    });
  const kinds = hosts.map((host, index): Kind => {
    const site = sites[index] as Site<C>;
    const own = site.choice ? undefined : new Map<Item, number>();
    if (own && 'own' in site) for (const pod of site.own) addCount(own, itemOf.get(pod) as Item, 1);
    const capOf = site.choice ? capsFor(site.choice) : capsOn(host);
    const room = sizeBy((name) => simulation.roomOn(host.name, name));
    return { index, price: site.price, takes: site.takes, room, own, capOf };
  });

  const spreads = [...groupBy(spreading, ({ counted }) => counted.tally).values()].map((members, index) => {
    const [{ counted, known }] = members;
    const domains = hosts.map((host) => domainOf(counted, host));
    const open = new Set<string | undefined>();
    for (const kind of kinds) {
      const domain = domains[kind.index];
      if (!open.has(domain) && members.some(({ item }) => suits(kind, item))) open.add(domain);
    }
    const count = members.reduce((sum, { item }) => sum + item.count, 0);
    const { names, ...levels } = levelled(counted, known, [...open], count);
    const places = new Map<string | undefined, number>(names.map((name, place) => [name, place]));
    const spread = { ...levels, index, domainOf: domains.map((name) => places.get(name)) };
    for (const { item } of members) item.spread = spread;
    return spread;
  });
  return { items, kinds, spreads, limits, scatterPrice };
}

function findRivals(simulation: Simulation, items: Item[], exampleOf: (item: Item) => Pod): void {
  for (const item of items.filter((each) => mayExclude(simulation, exampleOf(each)))) {
    item.isPicky = true;
    for (const other of items) {
      if (other === item || !excludes(simulation, exampleOf(item), exampleOf(other))) continue;
      item.rivals.push(other);
      other.rivals.push(item);
      other.isPicky = true;
    }
  }
}

/** Places each pod on its host, if the scheduler would. Gives the others. */
export function placeChecked(simulation: Simulation, placements: ReadonlyMap<Pod, string>): Pod[] {
  let left = [...placements];
  // One pod can let in another, by affinity or spread.
  for (let before = -1; before !== left.length; ) {
    before = left.length;
    left = left.filter(([pod, host]) => {
      const isRefused = simulation.whyNot(pod, host) !== undefined;
      if (!isRefused) simulation.place(pod, host);
      return isRefused;
    });
  }
  return left.map(([pod]) => pod);
}

/** One pod of each DaemonSet, whose rules may tell pods apart. */
export function daemonsOf(choices: readonly Choice[]): Pod[] {
  return [...new Set(choices.flatMap(({ template }) => template.pods))];
}
