// Which of the sets that could grow does.
import { createHash } from 'node:crypto';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { totalRequest } from '../../../libs/scheduler/resources.js';
import type { Options } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';

export interface Offer {
  group: Group;
  /** For a set that chooses its sizes: itself and those like it, which are planned together. */
  kin?: Group[];
  nodes: number;
  /** Of all those Nodes. */
  capacity: Record<'cpu' | 'memory', number>;
  pods: Pod[];
  /** The pods that would not fit even an empty Node of the set. */
  misfits: ReadonlyMap<Pod, string>;
}

/** Lower is better. */
type Score = (offer: Offer, clusterState: ClusterState) => number;

const waste: Score = ({ capacity, pods }) => {
  const unused = (resource: 'cpu' | 'memory') => 1 - totalRequest(pods, resource) / (capacity[resource] || 1);
  return unused('cpu') + unused('memory');
};

/** The same for all unless the priority expander is in use. A set that no pattern matches is the last choice. */
export function priorityOf({ id }: Group, { cluster, options }: ClusterState): number {
  if (!options.expanders.some((name) => name === 'Priority')) return 0;
  const matching = cluster.priorityTable?.priorities.filter(({ matches }) => matches(id)) ?? [];
  return Math.max(Number.MIN_SAFE_INTEGER, ...matching.map((each) => each.priority));
}

const priority: Score = ({ group }, clusterState) => -priorityOf(group, clusterState);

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
