import { RemediationFault } from '../gen/drover/v1/removal_log.js';
import { CLUSTER, type Cluster } from '../model/cluster/state.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { type HealthCheck, isRestricted } from '../model/health-check/state.js';
import { removalsOf } from '../model/queries/removals.js';
import { REMOVALS } from '../model/removal/state.js';
import { printable } from '../util/printable.js';
import { type Condition, condition, headerOf } from './metadata.js';

const ALLOWED = 'RemediationAllowed';

const FAULT_CONDITIONS = [
  [
    RemediationFault.CREATION,
    'ExternalRemediationRequestAvailable',
    'ExternalRemediationRequestCreationFailed',
  ],
  [RemediationFault.TEMPLATE, 'ExternalRemediationTemplateAvailable', 'ExternalRemediationTemplateNotFound'],
] as const;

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
  const isExternal = check.spec.remediationTemplate !== undefined;
  const subjects = [check.ref, CLUSTER, ...(isExternal ? [REMOVALS] : [])];
  return {
    ...headerOf(check, Math.max(...subjects.map((each) => fleet.sequenceOf(each)))),
    spec: check.spec,
    status: {
      conditions: [
        ...(isExternal ? faults(check, fleet) : []),
        ...allowance(check, fleet.cluster()),
        ...backoff,
      ],
      currentHealthy: assessment?.healthy,
      expectedMachines: assessment?.expected,
      remediationsAllowed:
        assessment && Math.max(0, assessment.limit - (assessment.expected - assessment.healthy)),
    },
  };
}

function faults({ ref }: HealthCheck, fleet: Fleet): Condition[] {
  const own = Object.values(removalsOf(fleet).remediations).filter(({ check }) => check.uid === ref.uid);
  const failures = own
    .toSorted((a, b) => (a.machine.name < b.machine.name ? -1 : 1))
    .map(({ failure }) => failure);
  return FAULT_CONDITIONS.flatMap(([fault, type, reason]) => {
    const failure = failures.find((each) => each?.fault === fault);
    return failure
      ? condition(type, 'False', failure.since, { reason, message: printable(failure.message) })
      : [];
  });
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
