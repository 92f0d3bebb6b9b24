// Which of the sets that could grow does.
import { createHash } from 'node:crypto';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { totalRequest } from '../../../libs/scheduler/resources.js';
import type { Options } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import type { NodeTemplate } from '../state/template.js';

export interface Offer {
  group: Group;
  template: NodeTemplate;
  nodes: number;
  pods: Pod[];
  /** The pods that would not fit even an empty Node of the set. */
  misfits: ReadonlyMap<Pod, string>;
}

/** Lower is better. */
type Score = (offer: Offer, clusterState: ClusterState) => number;

const waste: Score = ({ template, nodes, pods }) => {
  const unused = (resource: string) => {
    const used = totalRequest(pods, resource);
    return 1 - used / (nodes * (template.capacity[resource] || 1));
  };
  return unused('cpu') + unused('memory');
};

/** A set that no pattern matches is the last choice. */
const priority: Score = ({ group }, { cluster }) => {
  const matching = cluster.priorityTable?.priorities.filter(({ matches }) => matches(group.id)) ?? [];
  return -Math.max(...matching.map((each) => each.priority));
};

/** What an observer would have done must not change from one decision to the next. */
const chance: Score = ({ group }, { seed, observeOnly }) =>
  createHash('sha256')
    .update((observeOnly ? '' : seed) + group.id)
    .digest()
    .readUInt32BE();

const SCORES: Record<Options['expanders'][number], Score> = {
  LeastWaste: waste,
  Priority: priority,
  Random: chance,
};

export function choose(offers: Offer[], clusterState: ClusterState): Offer | undefined {
  let left = offers;
  for (const score of [...clusterState.options.expanders.map((name) => SCORES[name]), chance]) {
    const scores = left.map((offer) => score(offer, clusterState));
    const best = Math.min(...scores);
    left = left.filter((_, index) => scores[index] === best);
  }
  return left[0];
}
