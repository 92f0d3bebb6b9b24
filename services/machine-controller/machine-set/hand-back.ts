import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { RemovalReason } from '../../../libs/gen/drover/v1/removal_log.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { isBeingHandedBack } from '../../../libs/model/queries/hand-back.js';
import { placeHoldersOf } from '../../../libs/model/queries/removals.js';
import { isRollingOut } from '../../../libs/model/queries/rollout.js';
import { rolloutLimits } from '../../../libs/resources/set-options.js';

const VICTIMS: (RemovalReason | undefined)[] = [RemovalReason.SCALE_DOWN, RemovalReason.ROLLOUT];

/** Lowers the count for each member that is handed back, so that none is replaced. */
export function recordHandBacks(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const recorded = new Set(set.handedBack.map(({ uid }) => uid));
  const leaving = leavingMachines(set, fleet);
  const pending = leaving.filter(({ uid }) => recorded.has(uid));
  const fresh = leaving
    .filter(({ uid }) => !recorded.has(uid))
    .slice(0, MAX_OBJECTS_PER_MESSAGE - pending.length);
  if (fresh.length === 0) return [];

  // A victim, or a Machine that has been replaced already, leaves no gap.
  const isVictim = (ref: ObjectRef) => VICTIMS.includes(fleet.machine(ref)?.removalReason);
  const { replicas } = set.spec;
  const surge = isRollingOut(set, fleet) ? rolloutLimits(set.annotations, replicas).surge : 0;
  const gap = replicas + surge - placeHoldersOf(set, fleet).length;
  const fewer = Math.min(fresh.filter((ref) => !isVictim(ref)).length, gap, replicas);
  return [
    ...(fewer > 0 ? [event('replicasChanged', { replicas: replicas - fewer })] : []),
    setEvent('machinesHandedBack', { machines: [...pending, ...fresh] }),
  ];
}

/** More are leaving than one commit could name, so the count is still too high. */
export function hasUnrecordedHandBacks(set: MachineSet, fleet: Fleet): boolean {
  return leavingMachines(set, fleet).length > MAX_OBJECTS_PER_MESSAGE;
}

function leavingMachines(set: MachineSet, fleet: Fleet) {
  return fleet
    .ownedBy(set.ref.uid)
    .filter(isBeingHandedBack)
    .map(({ ref }) => ref);
}
