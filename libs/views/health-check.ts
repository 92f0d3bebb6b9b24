import { CLUSTER, type Cluster } from '../model/cluster/state.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { type HealthCheck, isRestricted } from '../model/health-check/state.js';
import { type Condition, condition, headerOf } from './metadata.js';

const ALLOWED = 'RemediationAllowed';

/** The MachineHealthCheck as Kubernetes clients see it. */
export function healthCheckView(fleet: Fleet, check: HealthCheck) {
  const { assessment } = check;
  const backoff = assessment?.backoffMessage
    ? [
        condition('RemediationBackingOff', 'True', assessment.backoffSince, {
          reason: 'ReplacementsKeepFailing',
          message: assessment.backoffMessage,
        }),
      ]
    : [];
  return {
    ...headerOf(check, Math.max(fleet.sequenceOf(check.ref), fleet.sequenceOf(CLUSTER))),
    spec: check.spec,
    status: {
      conditions: [...allowance(check, fleet.cluster()), ...backoff],
      currentHealthy: assessment?.healthy,
      expectedMachines: assessment?.expected,
      remediationsAllowed:
        assessment && Math.max(0, assessment.limit - (assessment.expected - assessment.healthy)),
    },
  };
}

function allowance({ assessment, createdAt, spec }: HealthCheck, { attached, outage }: Cluster): Condition[] {
  if (outage || !attached) {
    const message = outage
      ? `The Kubernetes API cannot be read: ${outage.message}`
      : 'No cluster is attached';
    return [
      condition(ALLOWED, 'False', outage?.since ?? createdAt, { reason: 'ClusterUnavailable', message }),
    ];
  }
  if (!assessment) return [];
  if (!isRestricted(assessment)) return [condition(ALLOWED, 'True', assessment.restrictionSince)];
  const { expected, healthy, restrictionSince } = assessment;
  const message = `${expected - healthy} of ${expected} Machines are unhealthy or not started, and maxUnhealthy is ${spec.maxUnhealthy}`;
  return [condition(ALLOWED, 'False', restrictionSince, { reason: 'TooManyUnhealthy', message })];
}
