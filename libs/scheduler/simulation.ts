import type { Pod } from '../kube/scheduling.js';
import { type Attachment, attachmentsOf, SharedVolumes, type VolumeLimits } from './attachments.js';
import { Census, type Repeller } from './census.js';
import { type CountedSpread, Demand, whyRepelled } from './demand.js';
import { footprintOf } from './footprint.js';
import type { Host } from './host.js';
import { obtain } from './memo.js';
import { needsOf } from './needs.js';
import type { PodFilter } from './pod-terms.js';
import { type Resources, requestsOf } from './resources.js';
import { type Row, Search } from './search.js';
import { type Resident, Slot } from './slot.js';
import { type Storage, volumeNeedsOf } from './volumes.js';

const VOLUMES = 'volumes of ';

/** Its answers must not change during a simulation. */
export interface Surroundings extends Storage {
  namespaceLabels(name: string): Record<string, string> | undefined;
  volumeLimits(node: string): VolumeLimits;
}

interface Applicant {
  demand: Demand;
  /** For a pod with volumes: how many were known to be shared when `demand` was found. */
  sharedVolumes?: number;
  repellers: Repeller[];
  knownRepellers: number;
  /** Equal for pods that get the same answers. */
  kind: string;
}

/** kube-scheduler's filters, over hosts and pods that can be added and taken back. */
export class Simulation {
  private readonly row: Row = { slots: [], releases: [] };
  private readonly byName = new Map<string, Slot>();
  private readonly search = new Search(this.row, 0);
  private readonly census: Census;
  private readonly shared = new SharedVolumes();
  private readonly demands = new Map<string, Demand>();
  private readonly applicants = new Map<Pod, Applicant>();
  /** The changes of the open attempts, and the slot of each. */
  private readonly changes: ('added' | 'removed' | 'placed')[] = [];
  private readonly changed: Slot[] = [];
  private openAttempts = 0;

  constructor(private readonly surroundings: Surroundings) {
    this.census = new Census((name) => surroundings.namespaceLabels(name));
  }

  /** Finished pods hold nothing, and are left out. */
  addHost(host: Host, pods: readonly Pod[]): void {
    if (this.hasHost(host.name)) throw new Error(`the simulation already has a host "${host.name}"`);
    const slot = new Slot(
      host,
      this.row.slots.length,
      host.volumeLimits ?? this.surroundings.volumeLimits(host.name),
    );
    for (const pod of pods) {
      const { phase } = pod.status;
      if (phase !== 'Succeeded' && phase !== 'Failed') slot.push(this.residentOf(pod, slot));
    }
    this.attach(slot);
    this.record('added', slot);
  }

  /** Its pods go with it. */
  removeHost(name: string): void {
    const slot = this.slotOf(name);
    this.detach(slot);
    this.row.releases.push(this.row.slots.length);
    this.record('removed', slot);
  }

  hasHost(name: string): boolean {
    return this.byName.has(name);
  }

  /** Does not check that the pod fits. */
  place(pod: Pod, hostName: string): void {
    const slot = this.slotOf(hostName);
    const resident = this.residentOf(pod, slot);
    slot.push(resident);
    this.census.countPod(resident, 1);
    this.record('placed', slot);
  }

  podsOn(hostName: string): readonly Pod[] {
    return this.byName.get(hostName)?.residents.map(({ pod }) => pod) ?? [];
  }

  /** The scheduler's first objection, or undefined if the pod fits. */
  whyNot(pod: Pod, hostName: string): string | undefined {
    const slot = this.slotOf(hostName);
    const { demand, repellers } = this.applicantOf(pod);
    return demand.whyNot(slot) ?? whyRepelled(repellers, slot.host);
  }

  /** Whether the pod fits, if its spread constraints are left aside. */
  admits(pod: Pod, hostName: string): boolean {
    const slot = this.slotOf(hostName);
    const { demand, repellers } = this.applicantOf(pod);
    return demand.admits(slot) && !whyRepelled(repellers, slot.host);
  }

  hostNamed(name: string): Host {
    return this.slotOf(name).host;
  }

  /** What the host has left of a resource, or of the volumes of a driver, as `sizeOf` names them. */
  roomOn(hostName: string, resource: string): number {
    const slot = this.slotOf(hostName);
    return resource.startsWith(VOLUMES)
      ? slot.volumes.roomFor(resource.slice(VOLUMES.length))
      : slot.roomFor(resource);
  }

  /** The pod's requests, and the volumes that it attaches. */
  sizeOf(pod: Pod): Resources {
    const size = { ...requestsOf(pod) };
    for (const { driver } of this.attachmentsOf(pod))
      size[VOLUMES + driver] = (size[VOLUMES + driver] ?? 0) + 1;
    return size;
  }

  /** The pod's hard spread constraints. Their counts follow the simulation. */
  spreadsOf(pod: Pod): readonly CountedSpread[] {
    return this.applicantOf(pod).demand.spreads;
  }

  selects(filter: PodFilter, pod: Pod): boolean {
    return this.census.allSelect([filter], pod);
  }

  /** The first host that fits and is accepted, in the order in which they were added. */
  findHost(pod: Pod, accept?: (host: Host) => boolean): string | undefined {
    const { demand, repellers } = this.applicantOf(pod);
    return this.search.find(demand, repellers, accept)?.host.name;
  }

  /** Returns a `findHost` that sees only the hosts added from now on. */
  searchLaterHosts(): (pod: Pod) => string | undefined {
    const search = new Search(this.row, this.row.slots.length);
    return (pod) => {
      const { demand, repellers } = this.applicantOf(pod);
      return search.find(demand, repellers)?.host.name;
    };
  }

  /** Groups pods that get the same answers, even once any of them or of `newcomers` has been placed. */
  groupAlike(pods: readonly Pod[], newcomers: readonly Pod[] = []): Pod[][] {
    for (const pod of [...newcomers, ...pods]) this.applicantOf(pod);
    const groups = new Map<string, Pod[]>();
    for (const pod of pods) obtain(groups, this.applicantOf(pod).kind, (): Pod[] => []).push(pod);
    return [...groups.values()];
  }

  /** Whether `pod` has required affinity, and `other` meets it. */
  isDrawnTo(pod: Pod, other: Pod): boolean {
    return this.applicantOf(pod).demand.isDrawnTo(other);
  }

  /** Undoes what `work` changed, unless `keep` says true. Attempts may nest. */
  attempt<T>(work: () => T, keep: (result: T) => boolean): T {
    const start = this.changes.length;
    let kept = false;
    this.openAttempts++;
    try {
      const result = work();
      kept = keep(result);
      return result;
    } finally {
      if (!kept) this.undoTo(start);
      if (--this.openAttempts === 0) this.changes.length = this.changed.length = 0;
    }
  }

  private undoTo(length: number): void {
    let first = Number.POSITIVE_INFINITY;
    while (this.changes.length > length) {
      const change = this.changes.pop();
      const slot = this.changed.pop();
      if (!slot) break;
      first = Math.min(first, slot.position);
      if (change === 'placed') {
        const resident = slot.pop();
        if (resident) this.census.countPod(resident, -1);
      } else if (change === 'removed') {
        this.attach(slot);
      } else {
        this.detach(slot);
        this.row.slots.pop();
      }
    }
    if (Number.isFinite(first)) this.row.releases.push(first);
  }

  private record(change: 'added' | 'removed' | 'placed', slot: Slot): void {
    if (this.openAttempts === 0) return;
    this.changes.push(change);
    this.changed.push(slot);
  }

  private attach(slot: Slot): void {
    this.row.slots[slot.position] = slot;
    this.byName.set(slot.host.name, slot);
    this.census.countHost(slot, 1);
  }

  private detach(slot: Slot): void {
    this.row.slots[slot.position] = undefined;
    this.byName.delete(slot.host.name);
    this.census.countHost(slot, -1);
  }

  private slotOf(name: string): Slot {
    const slot = this.byName.get(name);
    if (!slot) throw new Error(`the simulation has no host "${name}"`);
    return slot;
  }

  private residentOf(pod: Pod, slot: Slot): Resident {
    return { pod, footprint: footprintOf(pod), attachments: this.attachmentsOf(pod), slot };
  }

  private attachmentsOf(pod: Pod): readonly Attachment[] {
    const attachments = attachmentsOf(pod, this.surroundings);
    if (attachments.length > 0) this.shared.note(pod, attachments);
    return attachments;
  }

  private applicantOf(pod: Pod): Applicant {
    let applicant = this.applicants.get(pod);
    if (!applicant || (applicant.sharedVolumes ?? this.shared.size) !== this.shared.size) {
      const attachments = this.attachmentsOf(pod);
      const sharedVolumes = attachments.length > 0 ? this.shared.size : undefined;
      applicant = {
        demand: this.demandOf(pod, attachments),
        sharedVolumes,
        repellers: [],
        knownRepellers: -1,
        kind: '',
      };
      this.applicants.set(pod, applicant);
    }
    if (applicant.knownRepellers !== this.census.knownRepellers) {
      applicant.repellers = this.census.repellersOf(pod);
      applicant.knownRepellers = this.census.knownRepellers;
      applicant.kind = [applicant.demand, ...applicant.repellers].map(({ id }) => id).join();
    }
    return applicant;
  }

  private demandOf(pod: Pod, attachments: readonly Attachment[]): Demand {
    const needs = needsOf(pod);
    const volumes = volumeNeedsOf(pod, this.surroundings);
    const wanted = this.shared.wantedOf(attachments);
    const key = volumes || wanted.length > 0 ? needs.key + JSON.stringify([volumes, wanted]) : needs.key;
    return obtain(
      this.demands,
      key,
      () => new Demand(this.demands.size, pod, needs, volumes, wanted, this.census),
    );
  }
}
