// The Nodes that one decision adds, and how many more each set could take.

import { Obstacle } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import type { Limit } from '../../../libs/planner/types.js';
import { obtain } from '../../../libs/scheduler/memo.js';
import type { Simulation } from '../../../libs/scheduler/simulation.js';
import { listOf } from '../../../libs/util/text.js';
import { timestamp } from '../../../libs/views/metadata.js';
import type { DecisionBuilder } from '../decision.js';
import { type Choice, canGrow, isOnSale } from '../state/choices.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { whyCaughtInOutage } from '../state/outage.js';
import type { NodeTemplate } from '../state/template.js';
import { amountsOfTemplate, limitsOf, plus, roomFor, SKIP_REASONS, type Totals } from '../state/totals.js';

const MAX_NODES_PER_SET = 1000;

export interface Cause {
  obstacle: Obstacle;
  text: string;
}

/** What the steps of one scale-up share. */
export interface Plan {
  clusterState: ClusterState;
  simulation: Simulation;
  growth: Growth;
}

export interface Added {
  nodes: number;
  /** Those that the Nodes are for. */
  pods: Pod[];
  /** The Nodes that the planner chose. The others have the template's size. */
  bought: { choice: Choice; pods: Pod[] }[];
  /** How many choices the planner had. */
  compared: number;
}

export class Growth {
  /** In the order in which the sets were chosen. */
  readonly added = new Map<Group, Added>();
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
    copy.#totals = this.#totals;
    for (const [group, added] of this.added)
      copy.added.set(group, { ...added, pods: [...added.pods], bought: [...added.bought] });
    return copy;
  }

  sizeOf(group: Group): number {
    return group.set.spec.replicas + (this.added.get(group)?.nodes ?? 0);
  }

  /** With each Machine at its own size. */
  coresIn(group: Group): number {
    const { members, upcoming, sizes, template } = group;
    const usual = template?.capacity.cpu ?? 0;
    const templates = [
      ...members.map(({ machine }) => sizes.templateOfMachine(machine)),
      ...upcoming.flatMap((each) => (each.machine ? [] : each.template)),
      ...(this.added.get(group)?.bought ?? []).map(({ choice }) => choice.template),
    ];
    const beyond = templates.reduce((sum, each) => sum + (each?.capacity.cpu ?? usual) - usual, 0);
    return (this.sizeOf(group) * usual + beyond) / 1000;
  }

  nodeCount(): number {
    return [...this.added.values()].reduce((sum, { nodes }) => sum + nodes, 0);
  }

  /** One for each Node that the planner chose. */
  choices(): Choice[] {
    return [...this.added.values()].flatMap(({ bought }) => bought.map(({ choice }) => choice));
  }

  /** Whatever their size, and the cluster's limits. */
  nodesLeftIn(group: Group): number {
    if (!canGrow(group, this.#clusterState) || this.#decision.hasOrderFor(group.set)) return 0;
    const left = MAX_NODES_PER_SET - (this.added.get(group)?.nodes ?? 0);
    return Math.max(0, Math.min(left, group.bounds.max - this.sizeOf(group)));
  }

  /** For Nodes of the template's size. */
  roomIn(group: Group): number {
    return group.template ? Math.min(this.#roomFor(group.template).count, this.nodesLeftIn(group)) : 0;
  }

  /** The sets' maxima and the cluster's, for the planner. */
  limitsOn(groups: Group[]): Limit<Choice, never>[] {
    return [
      ...groups.map((group) => ({
        room: this.nodesLeftIn(group),
        takes: (choice: Choice) => Number(choice.group === group),
      })),
      ...limitsOf(this.#clusterState.options)
        .filter(({ max }) => Number.isFinite(max))
        .map(({ name, max }) => ({
          room: Math.max(0, max - (this.#totals.get(name) ?? 0)),
          takes: ({ template }: Choice) => amountsOfTemplate(template).get(name) ?? 0,
        })),
    ];
  }

  add(group: Group, nodes: number, pods: Pod[] = []): void {
    if (nodes > 0 && group.template) this.#count(group, group.template, nodes, pods);
  }

  buy(choice: Choice, pods: Pod[], compared: number): void {
    const added = this.#count(choice.group, choice.template, 1, pods);
    added.bought.push({ choice, pods });
    added.compared = Math.max(added.compared, compared);
  }

  #count(group: Group, template: NodeTemplate, nodes: number, pods: Pod[]): Added {
    const added = obtain(this.added, group, (): Added => ({ nodes: 0, pods: [], bought: [], compared: 0 }));
    added.nodes += nodes;
    for (const pod of pods) added.pods.push(pod);
    this.#totals = plus(this.#totals, amountsOfTemplate(template), nodes);
    return added;
  }

  #roomFor(template: NodeTemplate) {
    return roomFor(amountsOfTemplate(template), this.#totals, this.#clusterState.options);
  }

  /** A set that is busy with another order may be free at the next decision. */
  awaitsOrder(): boolean {
    return this.#clusterState.groups.some(({ set, backoff }) => this.#decision.hasOrderFor(set) && !backoff);
  }

  /**
   * Why the set has no room for a Node of any of these choices. It stays the same for as long as the cause does, so
   * that it is recorded once.
   */
  obstacleOf(group: Group, choices: Choice[]): Cause {
    if (choices.length === 0)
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
    const rooms = choices.filter(isOnSale).map(({ template }) => this.#roomFor(template));
    const [roomiest] = rooms.sort((a, b) => b.count - a.count);
    if (!roomiest) {
      const codes = listOf([...new Set(choices.map(({ backoff }) => backoff?.code ?? ''))].sort());
      return { obstacle: Obstacle.BACKED_OFF, text: `every size that would do is backed off after ${codes}` };
    }
    const { count, limit } = roomiest;
    if (count > 0) return { obstacle: Obstacle.MISFIT, text: 'a new Node would not help' };
    const reason = SKIP_REASONS[limit];
    if (reason) this.#decision.skipped.push({ direction: 'up', reason });
    return { obstacle: Obstacle.CLUSTER_LIMIT, text: `the cluster's limit on ${limit} is reached` };
  }
}
