// Takes back the replicas that gave no Node, so that another set can be tried.

import { Step } from '../../libs/gen/drover/v1/log.js';
import { ResizeReason } from '../../libs/gen/drover/v1/scaling.js';
import { asksForRelease } from '../../libs/resources/set-options.js';
import { listOf } from '../../libs/util/text.js';
import { whyKept } from './down/guards.js';
import { type Draft, MAX_PER_DECISION } from './draft.js';
import { type Group, inState, type SetSurvey } from './survey/groups.js';
import type { Member } from './survey/members.js';
import type { Survey } from './survey/survey.js';

const FRESH_LIST_MS = 30_000;

export function withdraw(group: Group, survey: Survey, draft: Draft): void {
  const { set, members, bounds } = group;
  const room = Math.min(Math.min(set.spec.replicas, members.length) - bounds.min, MAX_PER_DECISION);
  if (room <= 0 || group.rollingOut || draft.hasOrderFor(set)) return;
  const remove = (victims: Member[], reason: ResizeReason) =>
    draft.resize(
      set,
      victims.map(({ machine }) => machine.ref),
      reason,
      victims[0]?.trouble?.message ?? '',
    );

  const removable = members.filter(
    ({ machine }) => !asksForRelease(machine.annotations) && !whyKept(machine),
  );
  const unfilled = inState(removable, 'unfilled').slice(0, room);
  if (unfilled.length > 0) {
    remove(unfilled, ResizeReason.UNFILLED);
    return;
  }
  const late = inState(removable, 'longUnregistered').slice(0, room);
  if (late.length === 0 || linkingProblemOf(group, survey)) return;
  const listedSince = Math.max(survey.now - FRESH_LIST_MS, ...late.map(({ trouble }) => trouble?.at ?? 0));
  if (survey.observeOnly || survey.cluster.nodesListedAt >= listedSince)
    remove(late, ResizeReason.UNREGISTERED);
  else draft.act({ type: 'relistNodes' });
}

/** The Nodes that seem to be missing may be there under ids that Drover cannot match. Empty if all is well. */
export function linkingProblemOf({ members }: SetSurvey, { unclaimed }: Survey): string {
  const suspect =
    unclaimed.length > 0 &&
    inState(members, 'longUnregistered').length > 0 &&
    !members.some(({ node }) => node);
  if (!suspect) return '';
  const names = listOf(unclaimed.map(({ metadata }) => metadata.name).sort());
  return `No Machine of this set has a Node, while Nodes belong to no Machine: ${names}. None is removed as unregistered. Compare their providerIDs.`;
}

export function reportLinking(each: SetSurvey, survey: Survey, draft: Draft): void {
  const problem = each.bounds ? linkingProblemOf(each, survey) : '';
  if (problem !== (each.set.failures[Step.NODE]?.error.message ?? ''))
    draft.act({ type: 'reportLinking', machineSet: each.set.ref, problem });
}
