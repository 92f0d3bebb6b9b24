import type { HealthAssessed, ObjectCreated } from '../../gen/drover/v1/log.js';
import type { MachineHealthCheckSpec } from '../../resources/machine-health-check.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { createResource, evolveResource, type Resource } from '../common/resource.js';

/** A run of remediations whose replacements never became ready. */
interface Streak {
  templateKey: string;
  rounds: number;
  lastAt: number;
}

/** A run of remediations whose replacements became ready, and then unhealthy in their turn. */
export interface Churn {
  templateKey: string;
  relapses: number;
  /** When the run began. Machines from before then are no replacements. */
  beganAt: number;
  lastAt: number;
}

export interface HealthCheck extends Resource<MachineHealthCheckSpec> {
  assessment?: HealthAssessed & { restrictionSince: number; backoffSince: number };
  /** The serial of the last grant that it has counted. */
  countedSerial: number;
  remediations: number;
  /** By the uid of a MachineSet. */
  streaks: Record<string, Streak>;
  /** By the uid of a MachineSet. */
  churn: Record<string, Churn>;
  /** By the uid of each Machine that it has reported: whether as skipped. */
  suspects: Record<string, boolean>;
}

export function createHealthCheck(created: ObjectCreated, occasion: Occasion): HealthCheck {
  return {
    ...createResource<MachineHealthCheckSpec>(created, occasion),
    countedSerial: 0,
    churn: {},
    remediations: 0,
    streaks: {},
    suspects: {},
  };
}

export function evolveHealthCheck(check: HealthCheck, event: DomainEvent, time: number): HealthCheck {
  switch (event.$case) {
    case 'healthAssessed': {
      const [was, is] = [check.assessment, event.value];
      const restrictionSince = was && isRestricted(was) === isRestricted(is) ? was.restrictionSince : time;
      const backoffSince = was?.backoffMessage === is.backoffMessage ? was.backoffSince : time;
      return { ...check, assessment: { ...is, restrictionSince, backoffSince } };
    }
    case 'remediationStarted': {
      const { targets, failedReplacements, serial: countedSerial, churn } = event.value;
      const streaks = { ...check.streaks };
      for (const { setUid, templateKey } of failedReplacements) {
        const rounds = streaks[setUid]?.templateKey === templateKey ? streaks[setUid].rounds : 0;
        streaks[setUid] = { templateKey, rounds: rounds + 1, lastAt: time };
      }
      return { ...check, countedSerial, streaks, churn, remediations: check.remediations + targets.length };
    }
    case 'suspectsChanged': {
      const suspects = { ...check.suspects };
      for (const { machine, skipped } of event.value.found) if (machine) suspects[machine.uid] = skipped;
      for (const uid of event.value.clearedUids) delete suspects[uid];
      return { ...check, suspects };
    }
    case 'replacementsRecovered': {
      const { [event.value.setUid]: _, ...streaks } = check.streaks;
      return { ...check, streaks };
    }
    default:
      return evolveResource(check, event, time);
  }
}

/** With so many unhealthy, the fault is unlikely to lie with the Machines. */
export function isRestricted({ expected, healthy, limit }: HealthAssessed): boolean {
  return expected - healthy > limit;
}
