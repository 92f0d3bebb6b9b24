// A health check replaces a dead Machine long after a Node was added for its pods. That would be one Node too many.

import { RemovalReason } from '../../libs/gen/drover/v1/removal_log.js';
import type { Pod } from '../../libs/kube/scheduling.js';
import { estimate } from '../../libs/scheduler/estimate.js';
import { groupBy } from '../../libs/util/collections.js';
import { DecisionBuilder } from './decision.js';
import { type Demand, forecast } from './forecast.js';
import { discarding, fillRoom } from './headroom/room.js';
import type { Wanted } from './headroom/wanted.js';
import type { ClusterState } from './state/cluster-state.js';
import type { Group } from './state/groups.js';
import { isComing, type Member } from './state/members.js';

/** A set replaces a Machine as soon as it is deleted. A later Machine is one that somebody asked for. */
const REPLACED_WITHIN_MS = 10_000;
/** Another replica may date the replacement. */
const SKEW_MS = 250;

/** Of these members, the replacements on their way that no pod and no Headroom needs. */
export function needlessReplacements(
  group: Group,
  members: Member[],
  { demand, wanted }: { demand: Demand; wanted: Wanted[] },
  clusterState: ClusterState,
): Member[] {
  const replacements = lateReplacements(group, members, clusterState);
  if (!group.template || replacements.length === 0) return [];

  const doubted = new Set(replacements.map(({ machine }) => machine));
  const fewer = {
    ...group,
    upcoming: group.upcoming.filter(({ machine }) => !machine || !doubted.has(machine)),
  };
  const without = { ...clusterState, sets: clusterState.sets.map((each) => (each === group ? fewer : each)) };
  const outlook = forecast(without, demand, new DecisionBuilder(clusterState));
  const { simulation, waiting } = outlook;
  const future = discarding(simulation, () => fillRoom(wanted, without, outlook)).flatMap(
    ({ wanted, missing }) => Array.from({ length: missing }, (): Pod => ({ ...wanted.pod })),
  );
  let left = [...waiting, ...future];
  const bySize = groupBy(replacements, ({ machine }) => group.sizes.templateOfMachine(machine));
  return [...bySize].flatMap(([template, alike]) => {
    if (!template) return [];
    const { hosts, placed } = estimate(simulation, left, template, {
      maxHosts: alike.length,
      namePrefix: 'replacement/',
    });
    left = left.filter((pod) => !placed.has(pod));
    return alike.slice(hosts.length);
  });
}

/** One for each Machine that a health check has deleted, if some set has grown since its Node died. */
function lateReplacements({ set }: Group, members: Member[], { fleet, recorded }: ClusterState): Member[] {
  const coming = members.filter(isComing);
  if (coming.length === 0) return [];
  const grownAt = Math.max(0, ...Object.values(recorded.sets).map((each) => each.grownAt ?? 0));
  const found = new Set<Member>();
  for (const { deletion, removalReason, node } of fleet.ownedBy(set.ref.uid)) {
    if (!deletion || removalReason !== RemovalReason.UNHEALTHY) continue;
    if (!node?.wasEverReady || node.ready || grownAt < node.readinessSince - SKEW_MS) continue;
    const replacement = coming.find((each) => {
      const delay = each.machine.createdAt - deletion.at;
      return !found.has(each) && delay >= -SKEW_MS && delay <= REPLACED_WITHIN_MS;
    });
    if (replacement) found.add(replacement);
  }
  return [...found];
}
