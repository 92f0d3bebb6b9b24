// What observe-only mode does to decisions. Nothing is committed towards a write that will not happen.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { DomainEvent } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import { isObserveOnly, modeOf } from '../../../libs/model/fleet/mode.js';
import { oversightEvent } from '../../../libs/model/oversight/state.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import type { LaunchEffect } from '../launch/decide.js';
import type { MachineEffect } from '../machine/decide.js';

/** These go on. The actuator refuses a configuration's writes, and the Node keeper leaves its patch out. */
const MACHINE_READS: MachineEffect[] = ['look', 'reconfigure', 'syncNode'];

export function onStart(observeOnly: boolean, fleet: Fleet): DomainEvent[] {
  if ((modeOf(fleet).observing ?? false) === observeOnly) return [];
  return [oversightEvent({ $case: observeOnly ? 'observingStarted' : 'observingEnded', value: {} })];
}

/** Empty if Drover is not observe-only. */
export function reasonToObserve(fleet: Fleet): string {
  const { observing, restore } = modeOf(fleet);
  return [
    observing && 'it was started with --observe-only',
    fleet.losses.report,
    restore?.confirmed === false &&
      restore.backupTakenAt > 0 &&
      'a restore awaits "drover restore --confirm"',
  ]
    .filter(Boolean)
    .join(', and ');
}

export function gateMachine<D extends Decision<MachineEffect>>(decision: D, fleet: Fleet): D {
  if (!isObserveOnly(fleet)) return decision;
  return { ...decision, effects: decision.effects?.filter((effect) => MACHINE_READS.includes(effect)) };
}

export function gateLaunch(decision: Decision<LaunchEffect>, fleet: Fleet): Decision<LaunchEffect> {
  return isObserveOnly(fleet) && decision.effects?.some(({ type }) => type === 'attempt') ? {} : decision;
}

/** Machines that a set planned or retired now would be launched or ended later, on facts long out of date. */
export function gateSet<D extends Decision<unknown>>(decision: D, fleet: Fleet): D {
  const resizes = decision.events?.some((each) => each.$case === 'machinesPlanned' || victimsIn(each));
  return resizes && isObserveOnly(fleet) ? { ...decision, events: [] } : decision;
}

/** Undefined for an event that retires no Machine. */
export function victimsIn({ $case, value }: DomainEvent): ObjectRef[] | undefined {
  if ($case === 'machinesRetired') return value.machines;
  return $case === 'rollout' && value.kind?.$case === 'machinesReplaced'
    ? value.kind.value.machines
    : undefined;
}

/** A health check goes on counting. */
export function gateHealthCheck<D extends Decision<unknown>>(decision: D, fleet: Fleet): D {
  return isObserveOnly(fleet) ? { ...decision, effects: [] } : decision;
}
