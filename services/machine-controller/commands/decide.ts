// What each user command commits.

import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import {
  ApplyOutcome,
  type ApplyResponse,
  Cascade,
  type Finding,
} from '../../../libs/gen/drover/v1/controller.js';
import { type DomainEvent, event } from '../../../libs/model/events.js';
import { type Aggregate, resourceOf } from '../../../libs/model/evolve.js';
import type { Fleet } from '../../../libs/model/fleet.js';
import { evolveMachineSet, type MachineSet } from '../../../libs/model/machine-set.js';
import { evolveResource } from '../../../libs/model/resource.js';
import { admitApply } from '../../../libs/resources/admission.js';
import { textAt } from '../../../libs/resources/json.js';
import type { Admission, AdmissionContext, Manifest } from '../../../libs/resources/manifest.js';
import { MACHINE_FINALIZER } from '../../../libs/resources/well-known.js';
import type { World } from '../core/decision.js';
import { removeIfFinalized } from '../core/finalizers.js';
import { removeSet, victimsOf } from '../machine-set/decide.js';
import { changesBetween, creationOf, manifestOf } from './changes.js';

export interface ApplyDecision extends ApplyResponse {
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
  _given: unknown,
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
    infrastructure: fleet.infrastructure(),
    strict,
  });
  const { manifest } = admission;
  const object = aggregate?.state.ref ?? fresh;
  const errors = manifest && !current ? instanceIsTaken(manifest, fleet) : admission.errors;
  const warnings = [...admission.warnings, ...(deleting ? [deletionWarning(current, manifest)] : [])];

  if (!manifest || errors.length > 0)
    return { outcome: ApplyOutcome.REFUSED, object, warnings, errors, events: [] };
  if (!current)
    return { outcome: ApplyOutcome.CREATED, object, warnings, errors, events: creationOf(manifest, now) };
  const changes = changesBetween(current, manifest);
  const events = aggregate?.type === 'machineSet' ? withVictims(aggregate.state, changes, world) : changes;
  return {
    outcome: events.length > 0 ? ApplyOutcome.CONFIGURED : ApplyOutcome.UNCHANGED,
    object,
    warnings,
    errors,
    events,
  };
}

export function decideScale(set: MachineSet, replicas: number, world: World): DomainEvent[] {
  return set.spec.replicas === replicas
    ? []
    : withVictims(set, [event('replicasChanged', { replicas })], world);
}

/** An object with nothing to wait for goes in the same commit. */
export function decideDelete(aggregate: Aggregate, cascade: Cascade, { fleet, now }: World): DomainEvent[] {
  const resource = resourceOf(aggregate);
  if (!resource || resource.deletion) return [];
  const requested = event('deletionRequested', {
    cascade: cascade === Cascade.UNSPECIFIED ? Cascade.BACKGROUND : cascade,
  });
  const removal =
    aggregate.type === 'machineSet'
      ? removeSet(evolveMachineSet(aggregate.state, requested, now), fleet)
      : removeIfFinalized(evolveResource(resource, requested, now));
  return [requested, ...removal];
}

function withVictims(set: MachineSet, changes: DomainEvent[], { fleet, now }: World): DomainEvent[] {
  if (changes.length === 0) return [];
  const changed = changes.reduce((state, change) => evolveMachineSet(state, change, now), set);
  return [...changes, ...victimsOf(changed, fleet)];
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
