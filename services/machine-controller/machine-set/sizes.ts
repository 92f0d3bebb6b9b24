// Which size each new Machine of a set gets. A replacement inherits its predecessor's, so that the pods fit again.

import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { MachineSize } from '../../../libs/gen/drover/v1/rollout_log.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { chosenTypeOf } from '../../../libs/model/machine-set/chosen-size.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import { isOutdated } from '../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import {
  abortableGrants,
  isCondemned,
  namedVictimsOf,
  placeHoldersOf,
} from '../../../libs/model/queries/removals.js';
import { isRollingOut } from '../../../libs/model/queries/rollout.js';
import { presentIn, vacanciesIn } from '../../../libs/model/queries/sizes.js';
import { isAvailable } from '../node/availability.js';
import type { World } from '../shell/decision.js';
import { replacementType } from './replacement-size.js';
import { inDeletionOrder } from './victims.js';

/** For Machines that are being planned: the ordered sizes first, then those of lost Machines, then of outdated ones. */
export function assignSizes(set: MachineSet, machines: ObjectRef[], { fleet, now }: World): DomainEvent[] {
  const ordered = [...set.ordered];
  const vacancies = vacanciesIn(set, fleet);
  const outdated = awaitingSuccessors(set, fleet);
  const assigned: Record<string, MachineSize> = {};
  const released: string[] = [];
  for (const { uid } of machines) {
    const addition = ordered.shift();
    if (addition) {
      assigned[uid] = MachineSize.create(addition);
      continue;
    }
    const lost = vacancies.shift();
    const predecessor = lost ?? outdated.shift();
    const size = predecessor && set.sizes[predecessor];
    if (!size) break;
    assigned[uid] = MachineSize.create({ instanceType: replacementType(size.instanceType, set, fleet, now) });
    if (lost) released.push(lost);
    else assigned[predecessor] = { ...size, successor: uid };
  }
  return Object.keys(assigned).length > 0 ? [setEvent('sizesChanged', { ordered, assigned, released })] : [];
}

function awaitingSuccessors(set: MachineSet, fleet: Fleet): string[] {
  const awaiting = membersOf(fleet, set).filter((each) => {
    const size = set.sizes[each.ref.uid];
    return size?.instanceType && !size.successor && isOutdated(each, set);
  });
  return awaiting.length > 0 && isRollingOut(set, fleet)
    ? inDeletionOrder(awaiting, set.spec.deletePolicy).map(({ ref }) => ref.uid)
    : [];
}

/** The size of a Machine that a removal launches ahead of another. Empty for the template's. */
export function successorSizeOf(successor: ObjectRef, set: MachineSet, fleet: Fleet): string {
  const grant = abortableGrants(fleet).find((each) => each.successor?.uid === successor.uid);
  const predecessor = grant && fleet.machine(grant.machine);
  const chosen = predecessor && chosenTypeOf(predecessor);
  return grant && chosen ? replacementType(chosen, set, fleet, grant.grantedAt) : '';
}

/** Lower goes first in a rollout, so that a large Machine does not leave on the strength of a small one's successor. */
export function successionRank({ ref }: Machine, set: MachineSet, fleet: Fleet): number {
  const size = set.sizes[ref.uid];
  if (!size?.instanceType) return 1;
  const successor = fleet.withUid(size.successor);
  if (successor?.type !== 'machine') return 3;
  return isAvailable(successor.state, set, fleet) ? 0 : 2;
}

/** Notes the sizes of Machines that came another way, and forgets those that the count has no room for. */
export function tidySizes(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const members = membersOf(fleet, set);
  const unnoted = members.filter((each) => !set.sizes[each.ref.uid] && chosenTypeOf(each));
  const entries = Object.entries(set.sizes);
  if (unnoted.length + entries.length + set.ordered.length === 0) return [];

  const gap = gapIn(set, fleet);
  const ordered = set.ordered.slice(0, gap);
  const present = presentIn(set, fleet);
  const owed = new Set(vacanciesIn(set, fleet).slice(0, gap - ordered.length));
  const released = entries.map(([uid]) => uid).filter((uid) => !present.has(uid) && !owed.has(uid));
  const assigned = [
    ...unnoted.map(
      (each) => [each.ref.uid, MachineSize.create({ instanceType: chosenTypeOf(each) })] as const,
    ),
    ...entries
      .filter(([uid, { successor }]) => present.has(uid) && successor && !present.has(successor))
      .map(([uid, size]) => [uid, { ...size, successor: '' }] as const),
  ];
  if (ordered.length === set.ordered.length && released.length + assigned.length === 0) return [];
  return [
    setEvent('sizesChanged', {
      ordered,
      assigned: Object.fromEntries(assigned.slice(0, MAX_OBJECTS_PER_MESSAGE)),
      released: released.slice(0, MAX_OBJECTS_PER_MESSAGE),
    }),
  ];
}

/** How many Machines the set has yet to create, once those that are going have gone. */
function gapIn(set: MachineSet, fleet: Fleet): number {
  const named = new Set(namedVictimsOf(set, fleet));
  const rolls = isRollingOut(set, fleet);
  const staying = placeHoldersOf(set, fleet).filter(
    (each) => !named.has(each) && !isCondemned(each, fleet) && !(rolls && isOutdated(each, set)),
  );
  return Math.max(0, set.spec.replicas - staying.length);
}
