// Slows remediation where a set's new Machines keep failing, since another one would only fail too.
import type { RemediationStarted_FailedReplacement } from '../../../libs/gen/drover/v1/log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { HealthCheck } from '../../../libs/model/health-check/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { parseDuration } from '../../../libs/schema/duration.js';
import { specDigest } from '../shell/blueprint.js';

/** Where nodeStartupTimeout is off, and so gives no measure of how long a start takes. */
const DEFAULT_DELAY_MS = 600_000;
const LONGEST_DOUBLING = 5;

/** A Machine from its set's current template that never had a ready Node. */
export function asFailedReplacement(
  machine: Machine,
  fleet: Fleet,
): RemediationStarted_FailedReplacement | undefined {
  const set = liveSetOf(machine, fleet);
  if (!set || machine.node?.wasEverReady) return undefined;
  const templateKey = specDigest(set.spec.template.spec);
  return specDigest(machine.spec) === templateKey ? { setUid: set.ref.uid, templateKey } : undefined;
}

/** How much longer than its timeout the Machine is left. A changed template starts afresh. */
export function backoffOf(machine: Machine, check: HealthCheck, fleet: Fleet): number {
  const failed = asFailedReplacement(machine, fleet);
  const streak = failed && check.streaks[failed.setUid];
  if (!streak || streak.templateKey !== failed.templateKey) return 0;
  const base = parseDuration(check.spec.nodeStartupTimeout) || DEFAULT_DELAY_MS;
  return base * 2 ** Math.min(streak.rounds - 1, LONGEST_DOUBLING);
}

/** The uids of the sets whose streak is over: a later Machine became ready, or the set is gone. */
export function recoveredSets({ streaks }: HealthCheck, fleet: Fleet): string[] {
  return Object.entries(streaks)
    .filter(
      ([uid, { lastAt }]) =>
        !fleet.withUid(uid) ||
        fleet.ownedBy(uid).some((each) => each.createdAt >= lastAt && each.node?.ready),
    )
    .map(([uid]) => uid);
}
