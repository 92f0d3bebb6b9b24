// What each user command commits.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import {
  ApplyOutcome,
  type ApplyResponse,
  Cascade,
  type Finding,
} from '../../../libs/gen/drover/v1/controller.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import { evolveResource, type Resource } from '../../../libs/model/common/resource.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import { type Fleet, machineOf } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { networkFactsOf } from '../../../libs/model/queries/networks.js';
import { admitApply } from '../../../libs/resources/admission.js';
import type { Admission, AdmissionContext, Manifest } from '../../../libs/resources/manifest.js';
import { checkOptions, checkReleaseStands } from '../../../libs/resources/rules/set-options.js';
import { asksForRelease } from '../../../libs/resources/set-options.js';
import { Report } from '../../../libs/schema/report.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { textAt } from '../../../libs/util/json.js';
import { keepControlPlane } from '../cluster/membership.js';
import { takeInMachine } from '../machine/take-over.js';
import { removeSet } from '../machine-set/decide.js';
import { requestForUser } from '../removal/request.js';
import type { World } from '../shell/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';
import { changesBetween, creationOf, manifestOf } from './changes.js';
import { checkCopies } from './copies.js';
import { endTakeOver, SCALED, takeInSet } from './intake.js';
import { checkProtectionInTime, refusalsOf } from './refusals.js';
import { warnOfSizes } from './size-warnings.js';

interface ApplyDecision extends ApplyResponse {
  events: DomainEvent[];
}

/** `fresh` is the name applied to, with the uid that the object gets if it is new. */
export function decideApply(
  applied: unknown,
  fresh: ObjectRef,
  strict: boolean,
  world: World,
): ApplyDecision {
  return decideWrite(applied, (context) => admitApply(applied, context), fresh, strict, world);
}

/** `given` is the object as the client sent it, and `admit` makes of it what is to be stored. */
export function decideWrite(
  given: unknown,
  admit: (context: AdmissionContext) => Admission,
  fresh: ObjectRef,
  strict: boolean,
  world: World,
): ApplyDecision {
  const { fleet, now } = world;
  const aggregate = fleet.get({ ...fresh, uid: '' });
  const current = manifestOf(aggregate);
  const deleting = resourceOf(aggregate)?.deletion !== undefined;
  const admission = admit({
    current,
    deleting,
    hasSecret: world.hasSecret,
    infrastructure: fleet.infrastructure(),
    strict,
    ...networkFactsOf(aggregate),
  });
  const object = aggregate?.state.ref ?? fresh;
  const { warnings, errors } = admission;
  const report = new Report(strict, [...errors], [...warnings]);
  const outcome = (kind: ApplyOutcome, events: DomainEvent[] = []): ApplyDecision => ({
    outcome: kind,
    object,
    warnings: report.warnings,
    errors: report.errors,
    events,
  });
  if (deleting) report.warnings.push(deletionWarning(current, admission.manifest));
  if (!admission.manifest) return outcome(ApplyOutcome.REFUSED);
  if (!current) report.errors.push(...instanceIsTaken(admission.manifest, fleet));
  checkOptions(admission.manifest, report);
  checkCopies(admission.manifest, current, fleet, report);
  if (current && deleting) checkReleaseStands(current, admission.manifest, report);
  if (aggregate && deleting) checkProtectionInTime(aggregate, admission.manifest, report);
  if (report.errors.length > 0) return outcome(ApplyOutcome.REFUSED);

  warnOfSizes(admission.manifest, object, world, report);
  const set = aggregate?.type === 'machineSet' ? aggregate.state : undefined;
  const { manifest, events: intake } =
    admission.manifest.kind === 'MachineSet'
      ? takeInSet(given, admission.manifest, set, fleet, report)
      : takeInMachine(given, admission.manifest, current, fleet, report);
  if (!current) return outcome(ApplyOutcome.CREATED, [...creationOf(manifest, now), ...intake]);
  const events = [
    ...changesBetween(current, keepControlPlane(manifest, machineOf(aggregate), report)),
    ...intake,
  ];
  return outcome(events.length > 0 ? ApplyOutcome.CONFIGURED : ApplyOutcome.UNCHANGED, events);
}

/** A user's scale ends a take-over, even if it names the count that the set has. */
export function decideScale(set: MachineSet, replicas: number): DomainEvent[] {
  const counted = set.spec.replicas === replicas ? [] : [event('replicasChanged', { replicas })];
  return [...counted, ...endTakeOver(set, SCALED)];
}

/** An object with nothing to wait for goes in the same commit. A refusal is a thrown StatusError. */
export function decideDelete(aggregate: Aggregate, cascade: Cascade, { fleet, now }: World): DomainEvent[] {
  const resource = resourceOf(aggregate);
  const [refusal] = refusalsOf([aggregate], cascade, fleet);
  if (refusal) throw refusal;
  // A set that waits for a finalizer has not touched its Machines, so they can still be orphaned.
  const orphansAfterAll =
    aggregate.type === 'machineSet' && cascade === Cascade.ORPHAN && resource?.deletion?.cascade !== cascade;
  if (!resource || (resource.deletion && !orphansAfterAll)) return [];
  const requested = requestForUser(aggregate, cascadeFor(aggregate, cascade), fleet);
  const deleted = <State extends Resource<object>>(state: State) =>
    requested.reduce((before, each) => evolveResource(before, each, now), state);
  const removal =
    aggregate.type === 'machineSet'
      ? removeSet(deleted(aggregate.state), fleet)
      : removeIfFinalized(deleted(resource));
  return [...requested, ...removal];
}

/** A set that is handed back outlasts its Machines, since each learns of the release from it. */
function cascadeFor(aggregate: Aggregate, asked: Cascade): Cascade {
  const handsBack = aggregate.type === 'machineSet' && asksForRelease(aggregate.state.annotations);
  if (handsBack && asked !== Cascade.ORPHAN) return Cascade.FOREGROUND;
  return asked === Cascade.UNSPECIFIED ? Cascade.BACKGROUND : asked;
}

/** Deleting either of two Machines that held one instance would take it from the other. */
function instanceIsTaken({ kind, spec }: Manifest, fleet: Fleet): Finding[] {
  const holder = kind === 'Machine' ? fleet.holderOf(textAt(spec, 'providerID')) : undefined;
  if (!holder) return [];
  return [
    {
      path: ['spec', 'providerID'],
      message: `Machine ${holder.ref.namespace}/${holder.ref.name} holds this instance already`,
    },
  ];
}

function deletionWarning(current: Manifest | undefined, next: Manifest | undefined): Finding {
  const guards = (manifest: Manifest | undefined) =>
    manifest?.metadata.finalizers.includes(MACHINE_FINALIZER);
  return guards(current) && guards(next) === false
    ? {
        path: ['metadata', 'finalizers'],
        message: `without ${MACHINE_FINALIZER}, the Machine goes and leaves its instance running`,
      }
    : { path: [], message: 'the object is being deleted' };
}
