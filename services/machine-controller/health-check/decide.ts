import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { HealthCheck } from '../../../libs/model/health-check/state.js';
import { removalsOf } from '../../../libs/model/queries/removals.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { groupBy } from '../../../libs/util/collections.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';
import { asFailedReplacement, churnAfter, recoveredSets } from './backoff.js';
import { diagnose } from './diagnosis.js';
import { recordSuspects } from './suspects.js';

/** Keeps the check's own record. The removal path proposes and ends the Machines that it finds due. */
export function decideHealthCheck(check: HealthCheck, world: World): Decision {
  if (check.deletion) return { events: removeIfFinalized(check) };
  const counting = countGrants(check, world);
  if (counting.length > 0) return { events: counting };

  const { assessment, selected, waits } = diagnose(check, world);
  if (!assessment) return { waits };
  const recovered = recoveredSets(check, world.fleet).map((setUid) =>
    event('replacementsRecovered', { setUid }),
  );
  if (recovered.length > 0) return { events: recovered };
  const changed = (['expected', 'healthy', 'limit', 'backoffMessage'] as const).some(
    (key) => check.assessment?.[key] !== assessment[key],
  );
  const { events = [], ...rest } = recordSuspects(check, selected, world);
  return { ...rest, events: [...(changed ? [event('healthAssessed', assessment)] : []), ...events], waits };
}

/** One commit's grants at a time, so that each is a round. */
function countGrants(check: HealthCheck, world: World): DomainEvent[] {
  const { fleet } = world;
  const uncounted = Object.values(removalsOf(fleet).grants).filter(
    ({ proposer, serial }) => proposer?.uid === check.ref.uid && serial > check.countedSerial,
  );
  if (uncounted.length === 0) return [];
  const serial = Math.min(...uncounted.map((grant) => grant.serial));
  const round = uncounted.filter((grant) => grant.serial === serial);
  const victims = round.flatMap(({ machine }) => fleet.machine(machine) ?? []);
  const failed = victims.flatMap((machine) => asFailedReplacement(machine, fleet) ?? []);
  return [
    event('remediationStarted', {
      targets: round.map(({ machine, detail }) => ({ machine, reason: detail })),
      failedReplacements: [...groupBy(failed, ({ setUid }) => setUid).values()].map(([first]) => first),
      serial,
      churn: churnAfter(victims, check, world),
    }),
  ];
}
