import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Resource } from '../../../libs/model/common/resource.js';
import type { Change, Fleet } from '../../../libs/model/fleet/fleet.js';
import { asMachineAutoscaler, machineAutoscalers } from '../../../libs/model/queries/autoscaler-bounds.js';
import type { Pass } from '../../../libs/runtime/reconciler.js';
import type { World } from '../shell/decision.js';
import type { Shell } from '../shell/shell.js';
import { boundsChange, concerns, decideBounds } from './decide.js';

export function createBoundsPass({ store, tasks }: Shell): (state: Resource, world: World) => Pass {
  const annotate = (target: ObjectRef, autoscaler: ObjectRef) =>
    store.change(target, { reason: 'bounds', object: autoscaler }, ({ fleet }) => {
      const set = fleet.machineSet(target);
      return { events: set && boundsChange(set, fleet) };
    });
  return (state, { fleet }) => {
    const { events, effects: sets = [] } = decideBounds(asMachineAutoscaler(state), fleet);
    const act = () => {
      for (const set of sets) tasks.run(state.ref, `annotate/${set.uid}`, () => annotate(set, state.ref));
    };
    return { events, act };
  };
}

/** The further objects whose next step may have changed with a commit of any kind. */
export function affectedThroughBounds({ object, before, after }: Change, fleet: Fleet): ObjectRef[] {
  if (object.kind === 'MachineAutoscaler') return machineAutoscalers(fleet).map(({ ref }) => ref);
  if (after?.type !== 'machineSet') return [];
  if (before?.type === 'machineSet' && before.state.annotations === after.state.annotations) return [];
  return machineAutoscalers(fleet).flatMap((each) => (concerns(each, after.state) ? each.ref : []));
}
