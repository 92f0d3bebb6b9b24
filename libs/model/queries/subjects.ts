import type { Fleet } from '../fleet/fleet.js';
import type { Aggregate } from '../fleet/kinds.js';
import { autoscalerOf } from './autoscaler.js';
import { removalsOf } from './removals.js';

/** These have decisions to make before their first commit. */
export function standingSubjects(fleet: Fleet): Aggregate[] {
  return [
    { type: 'cluster', state: fleet.cluster() },
    { type: 'autoscaler', state: autoscalerOf(fleet) },
    { type: 'removals', state: removalsOf(fleet) },
  ];
}

export function everySubject(fleet: Fleet): Aggregate[] {
  return [...fleet.everything(), ...standingSubjects(fleet).filter(({ state }) => !fleet.get(state.ref))];
}
