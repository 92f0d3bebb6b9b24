// Puts on record which Machines a check finds unhealthy, so that each gets an Event once.

import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import { event } from '../../../libs/model/common/events.js';
import type { HealthCheck } from '../../../libs/model/health-check/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import type { World } from '../shell/decision.js';
import { remediatesExternally } from './diagnosis.js';
import { judge } from './verdict.js';

export function recordSuspects(check: HealthCheck, selected: Machine[], world: World): Decision {
  const { fleet, now } = world;
  const verdicts = selected.map((machine) => ({ machine, ...judge(machine, check, world) }));
  const suspects = verdicts.flatMap(({ machine, due }) => {
    const isSpared = due && !liveSetOf(machine, fleet) && !remediatesExternally(check, machine);
    return due ? { machine, ...due, isSpared, skipped: Boolean(isSpared) && due.at <= now } : [];
  });
  // One that is only starting is no news. Nor is anything taken back before the Machine is healthy, since
  // replicas can disagree about a timer.
  const found = suspects
    .filter(({ machine, skipped }) => skipped || machine.node || machine.failed)
    .filter(
      ({ machine: { ref }, skipped }) =>
        !(ref.uid in check.suspects) || (skipped && !check.suspects[ref.uid]),
    )
    .map(({ machine, reason, skipped }) => ({ machine: machine.ref, reason, skipped }))
    .slice(0, MAX_OBJECTS_PER_MESSAGE);
  const unhealthy = new Set(verdicts.flatMap(({ machine, healthy }) => (healthy ? [] : machine.ref.uid)));
  const clearedUids = Object.keys(check.suspects).filter((uid) => !unhealthy.has(uid));
  const times = suspects.flatMap(({ at, isSpared }) => (isSpared && at > now ? at : []));
  return {
    events: found.length + clearedUids.length > 0 ? [event('suspectsChanged', { found, clearedUids })] : [],
    ...(times.length > 0 && { wakeAt: times.reduce((a, b) => Math.min(a, b)) }),
  };
}
