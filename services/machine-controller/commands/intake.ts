// Whether a write of a set starts or ends a take-over. Admission drops the fields that tell.
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { fitsRole, membersOf } from '../../../libs/model/queries/membership.js';
import { MAX_REPLICAS } from '../../../libs/resources/limits.js';
import type { MachineSetSpec } from '../../../libs/resources/machine-set.js';
import type { Manifest } from '../../../libs/resources/manifest.js';
import { formatSelector, matches } from '../../../libs/resources/selector.js';
import { SetOption } from '../../../libs/resources/set-options.js';
import type { Report } from '../../../libs/schema/report.js';
import { textAt, valueAt } from '../../../libs/util/json.js';
import { listOf } from '../../../libs/util/text.js';
import { describeSurplus } from '../../../libs/views/rollout.js';
import type { Intake } from '../machine/take-over.js';
import { excessOver } from '../machine-set/take-over.js';

export const SCALED = 'The set was scaled';

interface Export {
  originUid: string;
  awaited: number;
  presumed: boolean;
}

export function endTakeOver(set: MachineSet | undefined, reason: string): DomainEvent[] {
  return set?.takeOver ? [setEvent('takeOverEnded', { reason })] : [];
}

export function takeInSet(
  given: unknown,
  admitted: Manifest,
  current: MachineSet | undefined,
  fleet: Fleet,
  report: Report,
): Intake {
  // Were it stored, the set's next export would carry it into a take-over for which it was not meant.
  const { [SetOption.takeOver]: wish, ...annotations } = admitted.metadata.annotations;
  const manifest = { ...admitted, metadata: { ...admitted.metadata, annotations } };
  warnOfOtherRoles(admitted, fleet, report);
  const { replicas } = admitted.spec as MachineSetSpec;
  // A file may have been written without the adopted Machines in mind, and a tool may apply it unasked.
  const excess = current?.takeOver ? excessOver(replicas, current, fleet) : 0;
  if (current && excess > 0) {
    const written = { ref: current.ref, spec: admitted.spec as MachineSetSpec };
    report.warn(`the set ${describeSurplus(written, replicas + excess)}`);
  }
  const end = (reason: string) => (excess > 0 ? [] : endTakeOver(current, reason));
  if (wish === 'skip') return { manifest, events: end('The wait was skipped') };

  const found = exportIn(given, admitted, current, fleet);
  const foreign = found?.originUid === current?.ref.uid ? undefined : found;
  const origin =
    wish === 'wait'
      ? { originUid: '', awaited: current?.takeOver?.awaited || replicas, ...foreign, presumed: false }
      : found;
  const members = current ? membersOf(fleet, current) : [];
  const arrived = members.length;
  const wait = origin && current ? furtherWait(origin, current, replicas, members) : origin;
  if (wait) {
    if (wait.awaited > arrived + waitingMachines(admitted, fleet)) warnOfWait(wait, report);
    const idle = replicas === 0 && wait.awaited === 0;
    return { manifest, events: idle ? [] : [setEvent('takeOverStarted', { ...wait, arrived })] };
  }
  const scaled = current?.spec.replicas !== replicas && !foreign;
  return { manifest, events: scaled ? end(SCALED) : [] };
}

/** Undefined for a file that was written by hand, or is a copy of an export under another name. */
function exportIn(
  given: unknown,
  { metadata, spec }: Manifest,
  current: MachineSet | undefined,
  fleet: Fleet,
): Export | undefined {
  const originUid = textAt(given, 'metadata', 'uid').slice(0, 128);
  // Tools that tidy an export drop its status.
  const assumed = originUid === current?.ref.uid ? undefined : (spec as MachineSetSpec).replicas;
  const awaited = valueAt(given, 'status', 'replicas') ?? assumed;
  if (!originUid || typeof awaited !== 'number' || !Number.isInteger(awaited) || awaited < 0)
    return undefined;

  const selector = textAt(given, 'status', 'labelSelector');
  const selfLink = textAt(given, 'metadata', 'selfLink');
  const renamed =
    (selector !== '' && selector !== formatSelector((spec as MachineSetSpec).selector)) ||
    (selfLink !== '' && !selfLink.endsWith(`/${metadata.name}`)) ||
    namesOf(originUid, fleet).some((name) => name !== metadata.name);
  // Only status.labelSelector shows that the set still selects the Machines that it had.
  return renamed
    ? undefined
    : { originUid, awaited: Math.min(awaited, MAX_REPLICAS), presumed: selector === '' };
}

/** The names under which this log knows the set that has, or had, the uid. */
function namesOf(uid: string, fleet: Fleet): string[] {
  const own = fleet.withUid(uid)?.state ?? fleet.tombstone(uid);
  const takenOver = fleet
    .machineSets()
    .filter((set) => set.originUid === uid && membersOf(fleet, set).some(({ vm }) => vm?.takenOver));
  return [...(own ? [own] : []), ...takenOver].map(({ ref }) => ref.name);
}

/** Users keep an export as the set's file, so applying one again seldom means that Machines will follow. */
function furtherWait(
  origin: Export,
  set: MachineSet,
  replicas: number,
  members: Machine[],
): Export | undefined {
  const { takeOver } = set;
  // Through the Kubernetes API, every edit comes with the set's own uid and status.
  const newer = origin.originUid !== set.ref.uid;
  if (takeOver) {
    const differs = origin.awaited !== takeOver.awaited || (takeOver.presumed && !origin.presumed);
    return newer && differs ? origin : undefined;
  }
  if (replicas <= set.spec.replicas || origin.awaited <= members.length) return undefined;
  const foreign = newer && origin.originUid !== '';
  if ((foreign && origin.originUid !== set.originUid) || set.handedBack.length > 0) return origin;
  // It may also be a later export of a set that has grown meanwhile. Only the cloud can tell.
  return foreign && members.some(({ vm }) => vm?.takenOver) ? { ...origin, presumed: true } : undefined;
}

/** Those that came before their set. */
function waitingMachines({ metadata: { name, namespace } }: Manifest, fleet: Fleet): number {
  return fleet
    .withoutLiveOwner()
    .filter(({ ref, owners }) => ref.namespace === namespace && owners.some((owner) => owner.name === name))
    .length;
}

function warnOfOtherRoles({ metadata, spec }: Manifest, fleet: Fleet, report: Report): void {
  const { selector, template } = spec as MachineSetSpec;
  const others = fleet
    .withoutLiveOwner()
    .filter(({ ref, labels }) => ref.namespace === metadata.namespace && matches(selector, labels))
    .filter((machine) => !fitsRole(machine, metadata.name, template))
    .map(({ ref }) => ref.name);
  if (others.length > 0)
    report
      .at('spec', 'selector')
      .warn(`matches Machines of another role, which the set does not adopt: ${listOf(others)}`);
}

function warnOfWait({ awaited, presumed }: Export, report: Report): void {
  const machines = awaited === 1 ? 'its Machine' : `its ${awaited} Machines`;
  report.warn(
    presumed
      ? `this looks like an export, so the set waits for ${machines} if the cloud has VMs named after it, and otherwise launches new ones in a few seconds`
      : `this is an export, so the set launches nothing and waits for ${machines} to be applied; if none will come, scale it or annotate it with ${SetOption.takeOver}=skip`,
  );
}
