// Which deletions a user may not ask for.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Cascade } from '../../../libs/gen/drover/v1/controller.js';
import { resourceLabel, StatusError } from '../../../libs/kube/status.js';
import { resourceOf } from '../../../libs/model/fleet/evolve.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { deletionEndsVm } from '../../../libs/model/queries/control-plane.js';
import { describeHold, type Hold, holdOn, REMEDIES } from '../../../libs/model/queries/holds.js';
import { yetToBeReleasedWith } from '../../../libs/model/queries/ownership.js';
import { Guard, isProtected } from '../../../libs/resources/guards.js';
import { KINDS_IN_THE_CLOUD } from '../../../libs/resources/kinds.js';
import type { Manifest } from '../../../libs/resources/manifest.js';
import { NetworkAnnotation } from '../../../libs/resources/network.js';
import { asksForRelease, moveOf, SetOption } from '../../../libs/resources/set-options.js';
import type { Report } from '../../../libs/schema/report.js';
import { listOf } from '../../../libs/util/text.js';
import { withInheritedRelease } from '../removal/request.js';

/** One for each object that may not be deleted along with all the others. */
export function refusalsOf(selection: Aggregate[], cascade: Cascade, fleet: Fleet): StatusError[] {
  const doomed = selection.map((each) => machinesDeletedWith(each, cascade, fleet));
  const together = new Set(doomed.flat().map(({ ref }) => ref.uid));
  return selection.flatMap((aggregate, index) => {
    const why =
      whyGuarded(aggregate, doomed[index] ?? [], together, fleet) ??
      (cascade === Cascade.ORPHAN ? whyNotOrphaned(aggregate, fleet) : undefined);
    return why ? forbidden(aggregate.state.ref, why) : [];
  });
}

/** As each would be once deleted: it has its set's release. Those that are deleting already are left out. */
export function machinesDeletedWith(aggregate: Aggregate, cascade: Cascade, fleet: Fleet): Machine[] {
  const { type, state } = aggregate;
  const cascades = type === 'machineSet' && cascade !== Cascade.ORPHAN && !state.deletion;
  const dependents = cascades ? [...fleet.ownedBy(state.ref.uid), ...yetToBeReleasedWith(state, fleet)] : [];
  return (type === 'machine' ? [state] : dependents)
    .filter(({ ref, deletion }) => !deletion && ref.namespace === state.ref.namespace)
    .map((machine) => withInheritedRelease(machine, fleet));
}

/** For a deleting object. Only a Machine whose VM is still there can be stopped. */
export function checkProtectionInTime(current: Aggregate, { metadata }: Manifest, report: Report): void {
  const added = isProtected(metadata.annotations) && !isProtected(resourceOf(current)?.annotations ?? {});
  if (added && !(current.type === 'machine' && deletionEndsVm(current.state)))
    report
      .at('metadata', 'annotations', Guard.protect)
      .error('comes too late: the deletion cannot be stopped');
}

const forbidden = (ref: ObjectRef, why: string) =>
  new StatusError('Forbidden', `${resourceLabel(ref)} cannot be deleted: ${why}`);

const withRemedy = (hold: Hold) => `${describeHold(hold)}. ${REMEDIES[hold.reason]}`;

function whyGuarded(aggregate: Aggregate, machines: Machine[], together: Set<string>, fleet: Fleet) {
  const resource = resourceOf(aggregate);
  if (!resource || resource.deletion || !KINDS_IN_THE_CLOUD.includes(resource.ref.kind)) return undefined;
  if (isProtected(resource.annotations)) return withRemedy({ reason: 'Protected' });
  // The cluster's set may have gone, and this one be all that is left of its definition.
  if (moveOf(resource.annotations) === 'in' && !asksForRelease(resource.annotations))
    return 'its adoption is unfinished. Run "drover adopt" again, or "drover hand-back".';
  const held = machines.flatMap((machine) => {
    const hold = holdOn(machine, fleet, together);
    return hold ? { name: machine.ref.name, hold } : [];
  });
  const [first, ...others] = held;
  if (!first) return undefined;
  if (aggregate.type === 'machine') return withRemedy(first.hold);
  const more = others.length > 0 ? ` Also held: ${listOf(others.map(({ name }) => name))}.` : '';
  return `its Machine ${first.name} would go with it, but ${withRemedy(first.hold)}${more} With --cascade=orphan the Machines stay.`;
}

/** Whoever asks to orphan means to keep what is in the cloud. */
function whyNotOrphaned({ type, state }: Aggregate, fleet: Fleet): string | undefined {
  const keep = (annotation: string) =>
    `Annotate it with ${annotation}=true to keep that, or delete it without orphaning.`;
  if (type === 'machineSet' && state.deletion?.cascade === Cascade.FOREGROUND)
    return `it is being deleted with its Machines already, so they cannot be orphaned. To keep a VM that has not ended, annotate its Machine with ${SetOption.release}=true.`;
  if (type === 'network' && state.annotations[NetworkAnnotation.abandon] !== 'true')
    return `orphaning would not keep what it has in the cloud. ${keep(NetworkAnnotation.abandon)}`;
  if (type !== 'machine') return undefined;
  if (state.vm?.terminationAccepted || state.vm?.terminationMemo !== undefined)
    return 'it is being deleted already, and its VM cannot be kept any more.';
  const deleted = state.deletion ? state : withInheritedRelease(state, fleet);
  const launching = deleted.claim !== undefined && !asksForRelease(deleted.annotations);
  return launching || deletionEndsVm(deleted)
    ? `orphaning would not keep its VM. ${keep(SetOption.release)}`
    : undefined;
}
