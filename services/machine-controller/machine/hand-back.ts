// A Machine's side of a hand-back: it goes, and its VM and Node stay as they are.
import { event } from '../../../libs/model/common/events.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { isBeingHandedBack } from '../../../libs/model/queries/hand-back.js';
import type { Proposal } from '../../../libs/runtime/store.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';

/** Undefined leaves the Machine to its launch, or to an ordinary deletion if it has no instance. */
export function handBack(machine: Machine, set: MachineSet | undefined): Proposal | undefined {
  if (!isBeingHandedBack(machine)) return undefined;
  // Were it gone before its set had lowered the count, the set would replace it.
  if (set && !set.handedBack.some(({ uid }) => uid === machine.ref.uid)) return {};
  if (!machine.vm) return undefined;
  const finalizers = machine.finalizers.filter((finalizer) => finalizer !== MACHINE_FINALIZER);
  return { events: [event('finalizersChanged', { finalizers })], origin: { reason: 'hand-back' } };
}
