import type { Pod } from '../kube/scheduling.js';
import { NodeLabel } from '../schema/well-known.js';
import type { Host } from './host.js';
import { requestsOf } from './resources.js';
import type { Simulation } from './simulation.js';

/** What a new node of a group would be, with the pods that every such node gets. */
export interface Template {
  host: Host;
  pods: Pod[];
}

interface EstimateOptions {
  maxHosts: number;
  namePrefix: string;
}

interface Estimate {
  hosts: string[];
  placed: Map<Pod, string>;
  /** Why a pod does not fit a fresh host. Pods that only `maxHosts` kept out are in neither map. */
  refused: Map<Pod, string>;
}

export function addFromTemplate(simulation: Simulation, { host, pods }: Template, name: string): void {
  simulation.addHost({ ...host, name, labels: { ...host.labels, [NodeLabel.hostname]: name } }, pods);
}

/** Packs the pods onto new hosts, largest first. The hosts and the placements stay in the simulation. */
export function estimate(
  simulation: Simulation,
  pods: readonly Pod[],
  template: Template,
  options: EstimateOptions,
): Estimate {
  const queues = simulation
    .groupAlike(pods, template.pods)
    .map((alike): Queue => ({ pods: alike, next: 0, size: sizeOf(alike[0], template.host) }))
    .sort((a, b) => b.size - a.size);
  return new Packing(simulation, template, options).pack(queues);
}

/** Alike pods: when one fits nowhere, the rest need not be tried. */
interface Queue {
  pods: Pod[];
  next: number;
  size: number;
  refusal?: string;
}

function sizeOf(pod: Pod | undefined, { allocatable }: Host): number {
  const requests = pod ? requestsOf(pod) : {};
  const share = (name: string) => (allocatable[name] ? (requests[name] ?? 0) / allocatable[name] : 0);
  return share('cpu') + share('memory');
}

class Packing {
  private readonly hosts: string[] = [];
  private readonly placed = new Map<Pod, string>();
  private readonly findNewHost: (pod: Pod) => string | undefined;
  /** Stuck queues with pod affinity. They follow a companion at once, before others take the room beside it. */
  private readonly followers = new Set<Queue>();
  private serial = 0;

  constructor(
    private readonly simulation: Simulation,
    private readonly template: Template,
    private readonly options: EstimateOptions,
  ) {
    this.findNewHost = simulation.searchLaterHosts();
  }

  pack(queues: Queue[]): Estimate {
    // A placement can let in a pod that was stuck, by evening out a spread.
    for (let before = -1; before < this.placed.size; ) {
      before = this.placed.size;
      for (const queue of queues) this.drain(queue);
    }
    const refused = new Map<Pod, string>();
    for (const { pods, next, refusal } of queues) {
      if (refusal) for (const pod of pods.slice(next)) refused.set(pod, refusal);
    }
    return { hosts: this.hosts, placed: this.placed, refused };
  }

  private drain(queue: Queue): void {
    this.followers.delete(queue);
    for (let pod = queue.pods[queue.next]; pod; pod = queue.pods[++queue.next]) {
      const host = this.findNewHost(queue.pods[0] ?? pod) ?? this.addHostFor(pod, queue);
      if (host === undefined) {
        if (pod.spec.affinity?.podAffinity) this.followers.add(queue);
        return;
      }
      this.simulation.place(pod, host);
      this.placed.set(pod, host);
      if (this.followers.size > 0) this.bringFollowersOf(pod);
    }
  }

  private bringFollowersOf(companion: Pod): void {
    for (const queue of [...this.followers]) {
      const pod = queue.pods[queue.next];
      if (pod && this.simulation.isDrawnTo(pod, companion)) this.drain(queue);
    }
  }

  private addHostFor(pod: Pod, queue: Queue): string | undefined {
    const name = this.freeName();
    const allowed = this.hosts.length < this.options.maxHosts;
    queue.refusal = this.simulation.attempt(
      () => {
        addFromTemplate(this.simulation, this.template, name);
        return this.simulation.whyNot(pod, name);
      },
      (refusal) => allowed && !refusal,
    );
    if (!allowed || queue.refusal) return undefined;
    this.hosts.push(name);
    return name;
  }

  private freeName(): string {
    for (; ; this.serial++) {
      const name = `${this.options.namePrefix}-${this.serial}`;
      if (!this.simulation.hasHost(name)) return name;
    }
  }
}
