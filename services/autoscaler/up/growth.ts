// The Nodes that one decision adds, and how many more each set could take.

import { Obstacle } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { timestamp } from '../../../libs/views/metadata.js';
import type { DecisionBuilder } from '../decision.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { whyCaughtInOutage } from '../state/outage.js';
import { amountsOfTemplate, plus, roomFor, SKIP_REASONS, type Totals } from '../state/totals.js';

const MAX_NODES_PER_SET = 1000;

export interface Cause {
  obstacle: Obstacle;
  text: string;
}

export class Growth {
  /** In the order in which the sets were chosen, with the pods that their Nodes are for. */
  readonly added = new Map<Group, { nodes: number; pods: Pod[] }>();
  readonly #clusterState: ClusterState;
  readonly #decision: DecisionBuilder;
  #totals: Totals;

  constructor(clusterState: ClusterState, decision: DecisionBuilder) {
    this.#clusterState = clusterState;
    this.#decision = decision;
    this.#totals = clusterState.totals;
  }

  /** For trying something out. */
  copy(): Growth {
    const copy = new Growth(this.#clusterState, this.#decision);
    for (const [group, { nodes, pods }] of this.added) copy.add(group, nodes, pods);
    return copy;
  }

  sizeOf(group: Group): number {
    return group.set.spec.replicas + (this.added.get(group)?.nodes ?? 0);
  }

  roomIn(group: Group): number {
    if (!group.template || !group.healthy || group.backoff || this.#decision.hasOrderFor(group.set)) return 0;
    if (whyCaughtInOutage(group, this.#clusterState)) return 0;
    const { count } = roomFor(amountsOfTemplate(group.template), this.#totals, this.#clusterState.options);
    const left = MAX_NODES_PER_SET - (this.added.get(group)?.nodes ?? 0);
    return Math.max(0, Math.min(count, left, group.bounds.max - this.sizeOf(group)));
  }

  add(group: Group, nodes: number, pods: Pod[] = []): void {
    if (nodes === 0 || !group.template) return;
    const earlier = this.added.get(group) ?? { nodes: 0, pods: [] };
    this.added.set(group, { nodes: earlier.nodes + nodes, pods: [...earlier.pods, ...pods] });
    this.#totals = plus(this.#totals, amountsOfTemplate(group.template), nodes);
  }

  /** A set that is busy with another order may be free at the next decision. */
  awaitsOrder(): boolean {
    return this.#clusterState.groups.some(({ set, backoff }) => this.#decision.hasOrderFor(set) && !backoff);
  }

  /** Why the set has no room. It stays the same for as long as the cause does, so that it is recorded once. */
  obstacleOf(group: Group): Cause {
    if (!group.template)
      return { obstacle: Obstacle.UNKNOWN_SIZE, text: 'the size of its instance type is not known' };
    if (group.backoff)
      return {
        obstacle: Obstacle.BACKED_OFF,
        text: `backed off until ${timestamp(group.backoff.until)} after ${group.backoff.code}`,
      };
    if (!group.healthy)
      return { obstacle: Obstacle.UNREADY_NODES, text: 'too many of its Nodes are not ready' };
    const outage = whyCaughtInOutage(group, this.#clusterState);
    if (outage) return { obstacle: Obstacle.UNREADY_NODES, text: outage };
    if (this.sizeOf(group) >= group.bounds.max)
      return { obstacle: Obstacle.SET_MAXIMUM, text: 'at its maximum' };
    const { count, limit } = roomFor(
      amountsOfTemplate(group.template),
      this.#totals,
      this.#clusterState.options,
    );
    if (count > 0) return { obstacle: Obstacle.MISFIT, text: 'a new Node would not help' };
    const reason = SKIP_REASONS[limit];
    if (reason) this.#decision.skipped.push({ direction: 'up', reason });
    return { obstacle: Obstacle.CLUSTER_LIMIT, text: `the cluster's limit on ${limit} is reached` };
  }
}
