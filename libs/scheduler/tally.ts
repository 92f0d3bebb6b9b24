import { labelOf } from '../resources/selector.js';
import type { Host } from './host.js';
import { addCount } from './memo.js';
import { isChosen, untoleratedTaint } from './node-rules.js';
import type { Scope } from './pod-terms.js';

/** Pods by topology domain, which is the value of a node label. */
export class Tally {
  private readonly counts = new Map<string, number>();
  /** How many domains hold each count. */
  private readonly levels: number[] = [0];
  /** No occupied domain holds fewer. */
  private lowest = 1;

  constructor(readonly topologyKey: string) {}

  get occupiedDomains(): number {
    return this.counts.size;
  }

  get byDomain(): ReadonlyMap<string, number> {
    return this.counts;
  }

  /** Undefined for a host that is in no domain. */
  around(host: Host): number | undefined {
    const domain = labelOf(host.labels, this.topologyKey);
    return domain === undefined ? undefined : (this.counts.get(domain) ?? 0);
  }

  add(host: Host, change: 1 | -1): void {
    const domain = labelOf(host.labels, this.topologyKey);
    if (domain === undefined) return;
    const count = addCount(this.counts, domain, change);
    this.levels[count - change] = (this.levels[count - change] ?? 0) - 1;
    this.levels[count] = (this.levels[count] ?? 0) + 1;
    if (count > 0 && count < this.lowest) this.lowest = count;
  }

  /** The count of the emptiest of so many domains, which include all the occupied ones. */
  leastOf(domains: number): number {
    if (this.counts.size === 0 || this.counts.size < domains) return 0;
    while (!this.levels[this.lowest]) this.lowest++;
    return this.lowest;
  }
}

/** The domains over which pods are spread, empty ones included. */
export class Topology {
  private readonly hosts: Tally;

  constructor(private readonly scope: Scope) {
    this.hosts = new Tally(scope.topologyKey);
  }

  get domains(): number {
    return this.hosts.occupiedDomains;
  }

  get names(): string[] {
    return [...this.hosts.byDomain.keys()];
  }

  includes(host: Host): boolean {
    const { requiredKeys, choice, tolerations } = this.scope;
    for (const key of requiredKeys) if (labelOf(host.labels, key) === undefined) return false;
    return (!choice || isChosen(choice, host)) && !(tolerations && untoleratedTaint(tolerations, host));
  }

  add(host: Host, change: 1 | -1): void {
    if (this.includes(host)) this.hosts.add(host, change);
  }
}
