import type { HealthAssessed, ObjectCreated, RemediationStarted_Target } from '../../gen/drover/v1/log.js';
import type { MachineHealthCheckSpec } from '../../resources/machine-health-check.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { createResource, evolveResource, type Resource } from '../common/resource.js';

/** A run of remediations whose replacements never became ready. */
export interface Streak {
  templateKey: string;
  rounds: number;
  lastAt: number;
}

export interface HealthCheck extends Resource<MachineHealthCheckSpec> {
  assessment?: HealthAssessed & { restrictionSince: number; backoffSince: number };
  /** The Machines that it last decided to delete. */
  targets: RemediationStarted_Target[];
  remediations: number;
  /** By the uid of a MachineSet. */
  streaks: Record<string, Streak>;
}

export function createHealthCheck(created: ObjectCreated, occasion: Occasion): HealthCheck {
  return {
    ...createResource<MachineHealthCheckSpec>(created, occasion),
    targets: [],
    remediations: 0,
    streaks: {},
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
      const { targets, failedReplacements } = event.value;
      const streaks = { ...check.streaks };
      for (const { setUid, templateKey } of failedReplacements) {
        const rounds = streaks[setUid]?.templateKey === templateKey ? streaks[setUid].rounds : 0;
        streaks[setUid] = { templateKey, rounds: rounds + 1, lastAt: time };
      }
      return { ...check, targets, streaks, remediations: check.remediations + targets.length };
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
