import type { Pod } from '../kube/scheduling.js';
import type { Footprint } from './footprint.js';
import { ResidentIndex, SelectorIndex } from './label-index.js';
import { addCount, obtain } from './memo.js';
import { type NamespaceLabels, type PodFilter, type Spread, selects } from './pod-terms.js';
import type { Resident, Slot } from './slot.js';
import { Tally, Topology } from './tally.js';

interface Watch {
  tally: Tally;
  counts(resident: Resident): boolean;
}

/** One anti-affinity term, and where the pods that have it are. */
export interface Repeller {
  id: number;
  filter: PodFilter;
  holders: Tally;
}

/** Counts pods by domain. A count is taken when first asked for, and from then on kept up to date. */
export class Census {
  private readonly slots = new Set<Slot>();
  private readonly residents = new ResidentIndex(() => this.everyone());
  private readonly tallies = new Map<string, Tally>();
  private readonly watches = new SelectorIndex<Watch>();
  private readonly topologies = new Map<string, Topology>();
  private readonly repellers = new Map<string, Repeller>();
  private readonly repellerIndex = new SelectorIndex<Repeller>();
  private readonly claimUsers = new Map<string, number>();

  constructor(private readonly namespaceLabels: NamespaceLabels) {}

  /** The host and all its pods. */
  countHost(slot: Slot, change: 1 | -1): void {
    if (change > 0) this.slots.add(slot);
    else this.slots.delete(slot);
    for (const topology of this.topologies.values()) topology.add(slot.host, change);
    for (const resident of change > 0 ? slot.residents : slot.residents.toReversed()) {
      this.countPod(resident, change);
    }
  }

  countPod(resident: Resident, change: 1 | -1): void {
    const { pod, footprint, slot } = resident;
    this.residents.update(resident, change);
    for (const watch of this.watches.candidatesFor(pod.metadata.labels)) {
      if (watch.counts(resident)) watch.tally.add(slot.host, change);
    }
    for (const term of footprint.antiAffinity) this.repellerFor(term).holders.add(slot.host, change);
    for (const claim of footprint.claims) addCount(this.claimUsers, claim, change);
  }

  isClaimed(claim: string): boolean {
    return this.claimUsers.has(claim);
  }

  allSelect(filters: readonly PodFilter[], pod: Pod): boolean {
    for (const filter of filters) if (!selects(filter, pod, this.namespaceLabels)) return false;
    return true;
  }

  /** The pods that all the filters select. */
  tallyOf(filters: PodFilter[], topologyKey: string): Tally {
    return obtain(this.tallies, JSON.stringify([filters, topologyKey]), () =>
      this.watch(filters, topologyKey, ({ pod }) => this.allSelect(filters, pod)),
    );
  }

  spreadOf({ scope, filter }: Spread): { tally: Tally; topology: Topology } {
    const topology = obtain(this.topologies, JSON.stringify(scope), () => {
      const made = new Topology(scope);
      for (const { host } of this.slots) made.add(host, 1);
      return made;
    });
    const counts = ({ pod, slot }: Resident) =>
      !pod.metadata.deletionTimestamp &&
      selects(filter, pod, this.namespaceLabels) &&
      topology.includes(slot.host);
    const tally = obtain(this.tallies, JSON.stringify([filter, scope]), () =>
      this.watch([filter], scope.topologyKey, counts),
    );
    return { tally, topology };
  }

  /** Grows whenever `repellersOf` may have a new answer. */
  get knownRepellers(): number {
    return this.repellers.size;
  }

  repellersOf(pod: Pod): Repeller[] {
    return this.repellerIndex
      .candidatesFor(pod.metadata.labels)
      .filter(({ filter }) => selects(filter, pod, this.namespaceLabels));
  }

  repellerFor({ key, filter, topologyKey }: Footprint['antiAffinity'][number]): Repeller {
    const known = this.repellers.get(key);
    if (known) return known;
    const repeller = { id: this.repellers.size, filter, holders: new Tally(topologyKey) };
    this.repellers.set(key, repeller);
    this.repellerIndex.add(filter.labels, repeller);
    return repeller;
  }

  private watch(filters: PodFilter[], topologyKey: string, counts: Watch['counts']): Tally {
    const tally = new Tally(topologyKey);
    const requirements = filters.flatMap(({ labels }) => labels);
    for (const resident of this.residents.candidatesFor(requirements)) {
      if (counts(resident)) tally.add(resident.slot.host, 1);
    }
    this.watches.add(requirements, { tally, counts });
    return tally;
  }

  private everyone(): Resident[] {
    const all: Resident[] = [];
    for (const slot of this.slots) for (const resident of slot.residents) all.push(resident);
    return all;
  }
}
