// Slows remediation where a set's new Machines keep failing, since another one would only fail too.
import type { RemediationStarted_FailedReplacement } from '../../../libs/gen/drover/v1/log.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Churn, HealthCheck } from '../../../libs/model/health-check/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { liveSetOf } from '../../../libs/model/queries/ownership.js';
import { parseDuration } from '../../../libs/schema/duration.js';
import { groupBy } from '../../../libs/util/collections.js';
import { specDigest } from '../shell/blueprint.js';
import type { World } from '../shell/decision.js';

/** Where nodeStartupTimeout is off, and so gives no measure of how long a start takes. */
const DEFAULT_DELAY_MS = 600_000;
const LONGEST_DOUBLING = 5;
/** A replacement that turns unhealthy this young says that replacing does not help. */
const PROBATION_MS = 3_600_000;
const FREE_RELAPSES = 3;

export const startupTimeOf = ({ spec }: HealthCheck) =>
  parseDuration(spec.nodeStartupTimeout) || DEFAULT_DELAY_MS;

const delayAfter = (rounds: number, check: HealthCheck) =>
  rounds > 0 ? startupTimeOf(check) * 2 ** Math.min(rounds - 1, LONGEST_DOUBLING) : 0;

const delayOf = ({ relapses }: Churn, check: HealthCheck) => delayAfter(relapses - FREE_RELAPSES + 1, check);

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

/** How much longer than its timeout, which ends at `dueAt`, the Machine is left. A changed template starts afresh. */
export function backoffOf(
  machine: Machine,
  dueAt: number,
  check: HealthCheck,
  { fleet, now }: World,
): number {
  const failed = asFailedReplacement(machine, fleet);
  if (failed) {
    const streak = check.streaks[failed.setUid];
    return streak?.templateKey === failed.templateKey ? delayAfter(streak.rounds, check) : 0;
  }
  const churn = churnIn(liveSetOf(machine, fleet), check, now);
  return churn && isRelapse(machine, dueAt, churn) ? delayOf(churn, check) : 0;
}

/** The runs that last, once these Machines are remediated too. */
export function churnAfter(
  victims: Machine[],
  check: HealthCheck,
  { fleet, now }: World,
): Record<string, Churn> {
  const bySet = groupBy(victims, (machine) => liveSetOf(machine, fleet));
  const runs = fleet.machineSets().flatMap((set): [string, Churn][] => {
    const churn = churnIn(set, check, now);
    const own = bySet.get(set)?.filter((each) => !asFailedReplacement(each, fleet)) ?? [];
    if (!churn) {
      const templateKey = specDigest(set.spec.template.spec);
      return own.length > 0 ? [[set.ref.uid, { templateKey, relapses: 0, beganAt: now, lastAt: now }]] : [];
    }
    const relapsed = own.some((each) => isRelapse(each, now - delayOf(churn, check), churn));
    return [[set.ref.uid, relapsed ? { ...churn, relapses: churn.relapses + 1, lastAt: now } : churn]];
  });
  return Object.fromEntries(runs);
}

/** A run ends when no replacement has relapsed for longer than one could have been put off. */
function churnIn(set: MachineSet | undefined, check: HealthCheck, now: number): Churn | undefined {
  const churn = set && check.churn[set.ref.uid];
  const isCurrent = churn && churn.templateKey === specDigest(set.spec.template.spec);
  return isCurrent && now < churn.lastAt + PROBATION_MS + 2 * delayOf(churn, check) ? churn : undefined;
}

function isRelapse({ createdAt }: Machine, unhealthyAt: number, { beganAt }: Churn): boolean {
  return createdAt >= beganAt && unhealthyAt - createdAt < PROBATION_MS;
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
