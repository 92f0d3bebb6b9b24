// Keeps a MachineAutoscaler's minimum and maximum on its set, as annotations.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import {
  isNamedBy,
  type MachineAutoscaler,
  machineAutoscalers,
  ownerNameOf,
  rightfulOwnerOf,
  targets,
} from '../../../libs/model/queries/autoscaler-bounds.js';
import { AUTOSCALER_FINALIZER, BoundsAnnotation } from '../../../libs/resources/node-group.js';
import type { Decision } from '../../../libs/runtime/decision.js';
import { removeIfFinalized } from '../shell/finalizers.js';

export const concerns = (autoscaler: MachineAutoscaler, set: MachineSet) =>
  targets(autoscaler, set) || isNamedBy(autoscaler, set);

/** The effects are the sets whose annotations must change. */
export function decideBounds(autoscaler: MachineAutoscaler, fleet: Fleet): Decision<ObjectRef> {
  const { finalizers, deletion } = autoscaler;
  const guarded = finalizers.includes(AUTOSCALER_FINALIZER);
  if (!guarded && !deletion)
    return { events: [event('finalizersChanged', { finalizers: [...finalizers, AUTOSCALER_FINALIZER] })] };

  const outdated = fleet
    .machineSets()
    .filter((set) => concerns(autoscaler, set) && boundsChange(set, fleet).length > 0);
  if (outdated.length > 0) return { effects: outdated.map(({ ref }) => ref) };
  if (!deletion || !guarded) return { events: removeIfFinalized(autoscaler) };
  const others = finalizers.filter((each) => each !== AUTOSCALER_FINALIZER);
  return {
    events: [
      event('finalizersChanged', { finalizers: others }),
      ...removeIfFinalized({ ...autoscaler, finalizers: others }),
    ],
  };
}

/** Annotations that no MachineAutoscaler here wrote are the user's own, and stay. */
export function boundsChange(set: MachineSet, fleet: Fleet): DomainEvent[] {
  const owner = rightfulOwnerOf(set, fleet);
  if (!owner) {
    const given = machineAutoscalers(fleet).some((each) => isNamedBy(each, set));
    return given ? [event('annotationsChanged', { set: {}, removed: Object.values(BoundsAnnotation) })] : [];
  }
  if (!owner.finalizers.includes(AUTOSCALER_FINALIZER)) return [];
  const wanted = {
    [BoundsAnnotation.owner]: ownerNameOf(owner),
    [BoundsAnnotation.min]: String(owner.spec.minReplicas),
    [BoundsAnnotation.max]: String(owner.spec.maxReplicas),
  };
  const drifted = Object.entries(wanted).filter(([key, value]) => set.annotations[key] !== value);
  return drifted.length > 0
    ? [event('annotationsChanged', { set: Object.fromEntries(drifted), removed: [] })]
    : [];
}
