// Takes a granted external remediation to its request, and takes the request back. It deletes no Machine.

import { MAX_OBJECTS_PER_MESSAGE } from '../../../../libs/eventlog/streams.js';
import type { ObjectRef } from '../../../../libs/gen/drover/v1/cloud.js';
import { RemediationFault } from '../../../../libs/gen/drover/v1/removal_log.js';
import type { DomainEvent } from '../../../../libs/model/common/events.js';
import type { HealthCheck } from '../../../../libs/model/health-check/state.js';
import type { Machine } from '../../../../libs/model/machine/state.js';
import { mayBeRemediated } from '../../../../libs/model/queries/ownership.js';
import { removalsOf } from '../../../../libs/model/queries/removals.js';
import type { Remediation } from '../../../../libs/model/removal/remediation.js';
import { removalEvent } from '../../../../libs/model/removal/state.js';
import { type Decision, together } from '../../../../libs/runtime/decision.js';
import { gate, write } from '../../../../libs/runtime/gate.js';
import { Annotation } from '../../../../libs/schema/well-known.js';
import { selects } from '../../../../libs/views/machine.js';
import { type Diagnosis, diagnose, remediatesExternally } from '../../health-check/diagnosis.js';
import { judge } from '../../health-check/verdict.js';
import type { World } from '../../shell/decision.js';

export interface RemediationEffect {
  remediation: Remediation;
}

export type RemediationStep =
  | { type: 'wait' }
  | { type: 'request'; machine: Machine; check: HealthCheck }
  /** The Machine has the annotation, and that is not on record yet. */
  | { type: 'confirm' }
  | { type: 'end'; outcome: string };

const WAIT = { type: 'wait' } as const;
const end = (outcome: string) => ({ type: 'end', outcome }) as const;

export const requestOf = (machine: ObjectRef, detail: string) =>
  write('remediate', machine, `Ask a remediator to mend the Machine: ${detail}`);

export const ended = ({ machine }: Remediation, outcome: string): DomainEvent =>
  removalEvent('externalRemediationEnded', { machine, outcome });

export const requested = ({ machine, request }: Remediation): DomainEvent =>
  removalEvent('externalRemediationRequested', { machine, request });

export function decideRemediations(world: World): Decision<RemediationEffect> {
  const diagnoses = new Map<HealthCheck, Diagnosis>();
  const diagnosisOf = (check: HealthCheck) => {
    const diagnosis = diagnoses.get(check) ?? diagnose(check, world);
    diagnoses.set(check, diagnosis);
    return diagnosis;
  };
  const decisions = Object.values(removalsOf(world.fleet).remediations).map((each) =>
    decideOne(each, nextStepOf(each, world, diagnosisOf), world),
  );
  const events = decisions.flatMap((each) => each.events ?? []).slice(0, MAX_OBJECTS_PER_MESSAGE);
  return events.length > 0 ? { events } : together(...decisions);
}

function decideOne(
  remediation: Remediation,
  step: RemediationStep,
  world: World,
): Decision<RemediationEffect> {
  const { machine, detail, request, failure } = remediation;
  if (step.type === 'wait') return {};
  if (step.type === 'confirm') return { events: [requested(remediation)] };
  if (step.type === 'end' && !request) return { events: [ended(remediation, step.outcome)] };
  // In another cluster, "not found" would pass for "deleted".
  if (!world.cluster.fresh) return {};
  const withdraws = step.type === 'end';
  const writes = () => [
    withdraws
      ? write('remediate', machine, `Delete the ${request?.kind} of the Machine: ${step.outcome}`)
      : requestOf(machine, detail),
  ];
  // A request that has failed delays no withdrawal. It may itself begin with one, of another kind.
  const dueAt = withdraws && failure?.fault !== RemediationFault.DELETION ? 0 : failure?.retryAt;
  return gate({ effects: [{ remediation }], writes, dueAt }, world);
}

export function nextStepOf(
  remediation: Remediation,
  world: World,
  diagnosisOf = (check: HealthCheck) => diagnose(check, world),
): RemediationStep {
  const { fleet } = world;
  const { request, requestedAt } = remediation;
  const machine = fleet.machine(remediation.machine);
  if (!machine) return end('the Machine is gone');
  const check = fleet
    .healthChecks()
    .find(({ ref, deletion }) => ref.uid === remediation.check.uid && !deletion);
  if (!check) return end('its health check is gone');
  if (!selects(check, machine) || !remediatesExternally(check, machine) || !mayBeRemediated(machine, fleet))
    return end('its health check no longer asks for it');
  if (request && !check.spec.remediationTemplate) return end('its health check has no template any more');

  const isAnnotated = Object.hasOwn(machine.annotations, Annotation.externalRemediation);
  if (!request && isAnnotated) return requestedAt ? WAIT : { type: 'confirm' };
  if (!request && requestedAt) return end('the remediator has removed the annotation');

  const { due, waits } = diagnosisOf(check);
  const stands = (...reasons: string[]) => waits.some(({ reason }) => reasons.includes(reason));
  if (stands('NodesUnknown')) return WAIT;
  if (!requestedAt)
    return due.some((each) => each.machine === machine)
      ? { type: 'request', machine, check }
      : end('it is no longer due');
  if (stands('Paused', 'TooManyUnhealthy')) return WAIT;
  return judge(machine, check, world).healthy ? end('the Machine is healthy again') : WAIT;
}
