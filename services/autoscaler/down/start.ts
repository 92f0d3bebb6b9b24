// Starts the removal of the unneeded Nodes whose time has come.

import { RemovalKind } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { resumedAt } from '../../../libs/model/fleet/mode.js';
import type { Draft } from '../draft.js';
import type { Survey } from '../survey/survey.js';
import type { Candidate } from './assess.js';

const MAX_REMOVALS = 10;

/** The end of the pause that holds for every set. */
export function cooldownEnd({ state, options }: Survey): number {
  return Math.max(
    state.removedAt + options.delayAfterDelete,
    state.removalFailedAt + options.delayAfterFailure,
  );
}

export function startRemovals(unneeded: Candidate[], survey: Survey, draft: Draft): void {
  const running = Object.values(survey.state.removals);
  let room = MAX_REMOVALS - running.length;
  let draining = running.some(({ drains }) => drains);

  for (const candidate of unneeded) {
    const { group, machine, node, ready, empty, detail } = candidate;
    const dueAt = dueTimeOf(candidate, survey);
    if (dueAt > survey.now) draft.scanAt = Math.min(draft.scanAt, dueAt);
    if (dueAt > survey.now || room <= 0 || (draining && !empty) || draft.hasOrderFor(group.set)) continue;
    room--;
    draining ||= !empty;
    const { name, uid } = node.metadata;
    if (survey.observeOnly) {
      draft.withheld.push(`remove Node ${name}, which is unneeded`);
      continue;
    }
    const [kind, why] = !ready
      ? [RemovalKind.UNREADY, 'it is not ready']
      : empty
        ? [RemovalKind.EMPTY, 'it is empty']
        : [RemovalKind.UNDERUTILIZED, `${detail}, and fit elsewhere`];
    const seconds = Math.round((survey.now - candidate.since) / 1000);
    draft.record('removalStarted', {
      machine: machine.ref,
      node: name,
      nodeUid: uid,
      kind,
      drains: !empty,
      detail: `${why}; unneeded for ${seconds}s`,
    });
  }
}

/** A scale-up pauses only its own set. */
function dueTimeOf({ group, since, ready }: Candidate, survey: Survey): number {
  const { unneededTime, unreadyTime } = group.options;
  const afterAdd = (group.record?.grownAt ?? 0) + survey.options.delayAfterAdd;
  // A restored log holds timers that ran while nobody looked.
  const from = Math.max(since, resumedAt(survey.fleet));
  return Math.max(from + (ready ? unneededTime : unreadyTime), afterAdd, cooldownEnd(survey));
}
