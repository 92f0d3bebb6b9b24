import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import type { Manifest } from '../../../libs/resources/manifest.js';
import { matches } from '../../../libs/resources/selector.js';
import { SetOption } from '../../../libs/resources/set-options.js';
import type { Report } from '../../../libs/schema/report.js';
import { NO_UID } from '../../../libs/schema/well-known.js';
import { textAt } from '../../../libs/util/json.js';

const WITHOUT_INSTANCE =
  'The Machine was exported with no providerID, so none is launched for it. Check that the cloud has no VM of this name, then delete the Machine';

/** What is stored of a write, and what its origin adds to the commit. */
export interface Intake {
  manifest: Manifest;
  events: DomainEvent[];
}

/** Reads from the object as it was sent what admission drops: that it is an export, and in what state. */
export function takeInMachine(
  given: unknown,
  admitted: Manifest,
  current: Manifest | undefined,
  fleet: Fleet,
  report: Report,
): Intake {
  if (admitted.kind !== 'Machine') return { manifest: admitted, events: [] };
  if (current) {
    const manifest = joinByAdoption(keepController(admitted, current, fleet), current, fleet);
    return { manifest, events: [] };
  }

  const withoutInstance = wasExportedUnlaunched(given, admitted);
  if (!admitted.spec.providerID && !withoutInstance)
    return { manifest: joinByAdoption(admitted, undefined, fleet), events: [] };
  const deletedAt = textAt(given, 'metadata', 'deletionTimestamp');
  if (deletedAt) {
    report
      .at('metadata', 'deletionTimestamp')
      .warn('the Machine was being deleted; Drover keeps it outside its set until you delete it again');
  }
  if (withoutInstance) {
    report
      .at('spec', 'providerID')
      .warn(
        'is missing from this export, so the Machine is Failed; for a new Machine, remove uid and status',
      );
  }
  const { annotations, ownerReferences } = admitted.metadata;
  const metadata = {
    ...admitted.metadata,
    annotations: deletedAt ? { ...annotations, [SetOption.wasDeleting]: deletedAt } : annotations,
    // After a hand-back, the uid is that of a deleted set, or of one whose count has no room for it.
    ownerReferences: ownerReferences.map((owner) =>
      owner.controller && (fleet.withUid(owner.uid) || fleet.tombstone(owner.uid))
        ? { ...owner, uid: NO_UID }
        : owner,
    ),
  };
  return { manifest: { ...admitted, metadata }, events: withoutInstance ? [failureOf(given)] : [] };
}

/** One that ran, and has no providerID, was stripped of it to serve as the template of a new Machine. */
function wasExportedUnlaunched(given: unknown, { metadata, spec }: Manifest): boolean {
  if (spec.providerID || !textAt(given, 'metadata', 'uid')) return false;
  const phase = textAt(given, 'status', 'phase');
  return phase
    ? phase !== 'Running' && phase !== 'Provisioned'
    : metadata.ownerReferences.some(({ controller }) => controller);
}

function failureOf(given: unknown): DomainEvent {
  const earlier = textAt(given, 'status', 'errorMessage').slice(0, 1000);
  return event('machineFailed', {
    reason: earlier ? 'InvalidConfiguration' : 'CreateError',
    message: earlier ? `${WITHOUT_INSTANCE}. It had failed with: ${earlier}` : WITHOUT_INSTANCE,
  });
}

/** An export that is applied again names the Machine's set by its old uid, which may be a deleted set's. */
function keepController(next: Manifest, current: Manifest, fleet: Fleet): Manifest {
  const held = current.metadata.ownerReferences.find(({ controller }) => controller);
  const ownerReferences = next.metadata.ownerReferences.map((owner) => {
    if (!owner.controller || owner.uid === held?.uid) return owner;
    if (held?.kind === owner.kind && held.name === owner.name) return held;
    return fleet.tombstone(owner.uid) ? { ...owner, uid: NO_UID } : owner;
  });
  return { ...next, metadata: { ...next.metadata, ownerReferences } };
}

/**
 * No write makes a Machine a member, as by a label put back or an owner written by hand. It leaves the
 * Machine naming the set, which then counts it and adopts it as any other.
 */
function joinByAdoption(next: Manifest, current: Manifest | undefined, fleet: Fleet): Manifest {
  const set = setJoinedBy(next, fleet);
  if (!set || (current && setJoinedBy(current, fleet) === set)) return next;
  const { kind, name } = set.ref;
  const ownerReferences = next.metadata.ownerReferences.map((owner) =>
    owner.controller ? { ...owner, kind, name, uid: NO_UID } : owner,
  );
  return { ...next, metadata: { ...next.metadata, ownerReferences } };
}

function setJoinedBy({ metadata }: Manifest, fleet: Fleet): MachineSet | undefined {
  const owner = fleet.withUid(metadata.ownerReferences.find(({ controller }) => controller)?.uid ?? '');
  const set = owner?.type === 'machineSet' ? owner.state : undefined;
  return set && matches(set.spec.selector, metadata.labels) ? set : undefined;
}

/**
 * Two applies on different subjects can both pass admission with one providerID. The first in the log
 * keeps the instance, since deleting either would otherwise take it from the other (P3).
 */
export function yieldTakenInstance({ ref, vm }: Machine, fleet: Fleet): DomainEvent[] {
  const holder = vm?.takenOver ? fleet.holderOf(vm.instance.providerId)?.ref : undefined;
  if (!holder || holder.uid === ref.uid) return [];
  const message = `Machine ${holder.namespace}/${holder.name} holds ${vm?.instance.providerId} already`;
  return [event('instanceYielded', {}), event('machineFailed', { reason: 'InvalidConfiguration', message })];
}
