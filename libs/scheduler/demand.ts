import type { Pod } from '../kube/scheduling.js';
import type { WantedAttachment } from './attachments.js';
import type { Census, Repeller } from './census.js';
import type { Host } from './host.js';
import type { Needs } from './needs.js';
import { whyNotNode } from './node-rules.js';
import type { PodFilter, Spread } from './pod-terms.js';
import type { Slot } from './slot.js';
import type { Tally, Topology } from './tally.js';
import { type VolumeNeeds, whyNotVolumes } from './volumes.js';

const SPREAD = "node(s) didn't match pod topology spread constraints";

export interface CountedSpread {
  rule: Spread;
  tally: Tally;
  topology: Topology;
}

/** The needs that alike pods share, bound to the counts of one simulation. */
export class Demand {
  readonly spreads: CountedSpread[];
  private readonly companions: PodFilter[];
  private readonly affinity: Tally[];
  private readonly antiAffinity: Tally[];
  private readonly isOwnCompanion: boolean;

  constructor(
    readonly id: number,
    example: Pod,
    private readonly needs: Needs,
    private readonly volumes: VolumeNeeds | undefined,
    private readonly attachments: readonly WantedAttachment[],
    private readonly census: Census,
  ) {
    this.spreads = needs.spreads.map((rule) => ({ rule, ...census.spreadOf(rule) }));
    // Only a pod that meets all the affinity terms counts for any of them.
    this.companions = needs.affinity.map(({ filter }) => filter);
    this.affinity = needs.affinity.map(({ topologyKey }) => census.tallyOf(this.companions, topologyKey));
    this.isOwnCompanion = this.isDrawnTo(example);
    this.antiAffinity = needs.footprint.antiAffinity.map(({ filter, topologyKey }) =>
      census.tallyOf([filter], topologyKey),
    );
    // From now on, the pods that these would repel are told apart from the others.
    for (const term of needs.footprint.antiAffinity) census.repellerFor(term);
  }

  isDrawnTo(pod: Pod): boolean {
    return this.companions.length > 0 && this.census.allSelect(this.companions, pod);
  }

  /** The first objection, in the order of the scheduler's filters. */
  whyNot(slot: Slot): string | undefined {
    const { needs, volumes } = this;
    return (
      volumes?.impossible ??
      whyNotNode(needs.choice, needs.tolerations, slot.host) ??
      slot.whyNoRoom(needs.footprint) ??
      this.whyNotClaims() ??
      (this.canAttach(slot) ? undefined : 'node(s) exceed max volume count') ??
      (volumes && whyNotVolumes(volumes, slot.host)) ??
      this.whyNotAmongPods(slot.host)
    );
  }

  isHopeless(): boolean {
    return (this.volumes?.impossible ?? this.whyNotClaims()) !== undefined;
  }

  /** The part of the answer that pods on other hosts cannot change. */
  suits(slot: Slot): boolean {
    const { needs, volumes } = this;
    return (
      !slot.whyNoRoom(needs.footprint) &&
      this.canAttach(slot) &&
      !whyNotNode(needs.choice, needs.tolerations, slot.host) &&
      !(volumes && whyNotVolumes(volumes, slot.host))
    );
  }

  whyNotAmongPods(host: Host): string | undefined {
    for (const spread of this.spreads) {
      const count = spread.tally.around(host);
      if (count === undefined) return `${SPREAD} (missing required label)`;
      if (count + Number(spread.rule.selectsItself) - floorOf(spread) > spread.rule.maxSkew) return SPREAD;
    }
    return this.whyNotBeside(host);
  }

  admits(slot: Slot): boolean {
    return this.suits(slot) && !this.isHopeless() && !this.whyNotBeside(slot.host);
  }

  private whyNotBeside(host: Host): string | undefined {
    if (!this.hasCompany(host)) return "node(s) didn't match pod affinity rules";
    for (const tally of this.antiAffinity) {
      if (tally.around(host)) return "node(s) didn't match pod anti-affinity rules";
    }
    return undefined;
  }

  /**
   * While pods and hosts are only added, an objection of `whyNotAmongPods` stands until one of a few figures
   * moves. Notes them in `figures`, and says whether any differs from what was there.
   */
  hasShifted(figures: number[]): boolean {
    let shifted = false;
    let index = 0;
    for (const spread of this.spreads) shifted = note(figures, index++, floorOf(spread)) || shifted;
    for (const tally of this.affinity) shifted = note(figures, index++, tally.occupiedDomains) || shifted;
    return shifted;
  }

  private hasCompany(host: Host): boolean {
    let found = true;
    for (const tally of this.affinity) {
      const count = tally.around(host);
      if (count === undefined) return false;
      if (count === 0) found = false;
    }
    // The first of a group of pods that want each other may go anywhere.
    return found || (this.isOwnCompanion && this.affinity.every((tally) => tally.occupiedDomains === 0));
  }

  private canAttach({ volumes }: Slot): boolean {
    return this.attachments.length === 0 || volumes.hasRoomFor(this.attachments);
  }

  private whyNotClaims(): string | undefined {
    return this.volumes?.exclusiveClaims.some((claim) => this.census.isClaimed(claim))
      ? 'node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod'
      : undefined;
  }
}

/** The count that the skew is measured from. */
export function floorOf({ rule, tally, topology }: CountedSpread): number {
  return topology.domains < rule.minDomains ? 0 : tally.leastOf(topology.domains);
}

function note(figures: number[], index: number, figure: number): boolean {
  const differs = figures[index] !== figure;
  figures[index] = figure;
  return differs;
}

export function whyRepelled(repellers: readonly Repeller[], host: Host): string | undefined {
  for (const { holders } of repellers) {
    if (holders.around(host)) return "node(s) didn't satisfy existing pods anti-affinity rules";
  }
  return undefined;
}
