import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { RemediationStarted_Target } from '../../../libs/gen/drover/v1/log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { type HealthCheck, isRestricted } from '../../../libs/model/health-check/state.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { pickVictims } from '../../../libs/model/queries/holds.js';
import { liveSetOf, mayBeRemediated } from '../../../libs/model/queries/ownership.js';
import { matches } from '../../../libs/resources/selector.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { groupBy } from '../../../libs/util/collections.js';
import { labelsOf } from '../../../libs/views/machine.js';
import { timestamp } from '../../../libs/views/metadata.js';
import { isReprieved } from '../removal/request.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';
import { asFailedReplacement, backoffOf, recoveredSets } from './backoff.js';
import { judge } from './verdict.js';

export type HealthEffect = { type: 'confirm' } | { type: 'remediate'; targets: RemediationStarted_Target[] };

interface Suspect {
  machine: Machine;
  reason: string;
  dueAt: number;
  backoff: number;
}

/** `confirmed` says that the Nodes have just been listed anew. Without that, nothing is remediated. */
export function decideHealthCheck(
  check: HealthCheck,
  confirmed: boolean,
  world: World,
): Decision<HealthEffect> {
  const { fleet, cluster, now } = world;
  if (check.deletion) return { events: removeIfFinalized(check) };
  // An outage is on record until the commit that ends it, which also gives the timers their grace.
  const { attached, outage } = fleet.cluster();
  if (Object.hasOwn(check.annotations, Annotation.paused) || !cluster.fresh || !attached || outage) return {};

  const targets = check.targets.filter(
    ({ machine }) => machine && fleet.machine(machine) && !fleet.machine(machine)?.deletion,
  );
  // One that has come to be held is judged anew, and the others with it.
  if (targets.some(({ machine }) => isReprieved(machine, fleet)))
    return { events: [event('remediationStarted', { targets: [], failedReplacements: [] })] };
  if (targets.length > 0) return { effects: [{ type: 'remediate', targets }] };
  const recovered = recoveredSets(check, fleet).map((setUid) => event('replacementsRecovered', { setUid }));
  if (recovered.length > 0) return { events: recovered };

  const { assessment, suspects } = assess(check, world);
  const changed = (['expected', 'healthy', 'limit', 'backoffMessage'] as const).some(
    (key) => check.assessment?.[key] !== assessment[key],
  );
  const events = changed ? [event('healthAssessed', assessment)] : [];
  if (isRestricted(assessment)) return { events };

  const due = suspects.filter(({ dueAt }) => dueAt <= now).slice(0, MAX_OBJECTS_PER_MESSAGE);
  if (due.length === 0) return { events, wakeAt: suspects[0]?.dueAt };
  return confirmed
    ? { events: [...events, remediation(due, world)] }
    : { events, effects: [{ type: 'confirm' }] };
}

/** A percentage rounds down. */
export function limitOf(maxUnhealthy: number | string, expected: number): number {
  const amount = Number.parseInt(String(maxUnhealthy), 10);
  return Math.max(0, String(maxUnhealthy).endsWith('%') ? Math.floor((expected * amount) / 100) : amount);
}

function assess(check: HealthCheck, world: World) {
  const { fleet } = world;
  const verdicts = fleet
    .machines()
    .filter(
      (machine) =>
        machine.ref.namespace === check.ref.namespace && matches(check.spec.selector, labelsOf(machine)),
    )
    .map((machine) => ({ machine, ...judge(machine, check, world) }));
  // Deleting a Machine that no set replaces would heal nothing.
  const unhealthy = verdicts
    .flatMap(({ machine, due }): Suspect[] => {
      if (!due || !mayBeRemediated(machine, fleet)) return [];
      const backoff = backoffOf(machine, check, fleet);
      return [{ machine, reason: due.reason, dueAt: Math.max(due.at, machine.createdAt) + backoff, backoff }];
    })
    .sort((a, b) => a.dueAt - b.dueAt);
  const free = new Set(
    pickVictims(
      unhealthy.map(({ machine }) => machine),
      fleet,
    ).victims,
  );
  const suspects = unhealthy.filter(({ machine }) => free.has(machine));
  const assessment = {
    expected: verdicts.length,
    healthy: verdicts.filter(({ healthy }) => healthy).length,
    limit: limitOf(check.spec.maxUnhealthy, verdicts.length),
    backoffMessage: describeBackoff(
      suspects.find(({ backoff }) => backoff > 0),
      world,
    ),
  };
  return { assessment, suspects };
}

function describeBackoff(suspect: Suspect | undefined, { fleet }: World): string {
  if (!suspect) return '';
  const set = liveSetOf(suspect.machine, fleet)?.ref.name;
  return `New Machines of ${set} keep failing to become ready, so the next is replaced no sooner than ${timestamp(suspect.dueAt)}; a change to the template resumes repair`;
}

function remediation(due: Suspect[], { fleet }: World): DomainEvent {
  const failed = due.flatMap(({ machine }) => asFailedReplacement(machine, fleet) ?? []);
  return event('remediationStarted', {
    targets: due.map(({ machine, reason }) => ({ machine: machine.ref, reason })),
    failedReplacements: [...groupBy(failed, ({ setUid }) => setUid).values()].map(([first]) => first),
  });
}
