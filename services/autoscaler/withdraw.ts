// Takes back the replicas that gave no Node, so that another set can be tried, and those whose Node nothing needs.

import { Step } from '../../libs/gen/drover/v1/log.js';
import { ResizeReason } from '../../libs/gen/drover/v1/scaling.js';
import { asksForRelease } from '../../libs/resources/set-options.js';
import { listOf } from '../../libs/util/text.js';
import { type DecisionBuilder, MAX_PER_DECISION } from './decision.js';
import { whyKept } from './down/guards.js';
import type { Demand } from './forecast.js';
import type { Wanted } from './headroom/wanted.js';
import { needlessReplacements } from './replacements.js';
import type { ClusterState } from './state/cluster-state.js';
import { type Group, inState, type SetState } from './state/groups.js';
import type { Member } from './state/members.js';

const FRESH_LIST_MS = 30_000;
const NEEDLESS = 'the pods of the unhealthy Machine that it replaces have room already';

export function withdraw(
  group: Group,
  asked: { demand: Demand; wanted: Wanted[] },
  clusterState: ClusterState,
  decision: DecisionBuilder,
): void {
  const { set, members, bounds } = group;
  const room = Math.min(Math.min(set.spec.replicas, members.length) - bounds.min, MAX_PER_DECISION);
  if (room <= 0 || group.rollingOut || decision.hasOrderFor(set)) return;
  const remove = (victims: Member[], reason: ResizeReason, detail = victims[0]?.trouble?.message ?? '') =>
    decision.resize(
      set,
      victims.map(({ machine }) => machine.ref),
      reason,
      detail,
    );

  const removable = members.filter(
    ({ machine }) => !asksForRelease(machine.annotations) && !whyKept(machine),
  );
  const unfilled = inState(removable, 'unfilled').slice(0, room);
  if (unfilled.length > 0) {
    remove(unfilled, ResizeReason.UNFILLED);
    return;
  }
  const needless = needlessReplacements(group, removable, asked, clusterState).slice(0, room);
  if (needless.length > 0) {
    remove(needless, ResizeReason.NEEDLESS_REPLACEMENT, NEEDLESS);
    return;
  }
  // The fault that has silenced so many Nodes may be all that keeps these from joining.
  if (!clusterState.healthy) return;
  const late = inState(removable, 'longUnregistered').slice(0, room);
  if (late.length === 0 || linkingProblemOf(group, clusterState)) return;
  const listedSince = Math.max(
    clusterState.now - FRESH_LIST_MS,
    ...late.map(({ trouble }) => trouble?.at ?? 0),
  );
  if (clusterState.observeOnly || clusterState.cluster.nodesListedAt >= listedSince)
    remove(late, ResizeReason.UNREGISTERED);
  else decision.act({ type: 'relistNodes' });
}

/** The Nodes that seem to be missing may be there under ids that Drover cannot match. Empty if all is well. */
export function linkingProblemOf({ members }: SetState, { unclaimed }: ClusterState): string {
  const suspect =
    unclaimed.length > 0 &&
    inState(members, 'longUnregistered').length > 0 &&
    !members.some(({ node }) => node);
  if (!suspect) return '';
  const names = listOf(unclaimed.map(({ metadata }) => metadata.name).sort());
  return `No Machine of this set has a Node, while Nodes belong to no Machine: ${names}. None is removed as unregistered. Compare their providerIDs.`;
}

export function reportLinking(each: SetState, clusterState: ClusterState, decision: DecisionBuilder): void {
  const problem = each.bounds ? linkingProblemOf(each, clusterState) : '';
  if (problem !== (each.set.failures[Step.NODE]?.error.message ?? ''))
    decision.act({ type: 'reportLinking', machineSet: each.set.ref, problem });
}
