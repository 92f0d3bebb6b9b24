import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Resource } from '../../../libs/model/common/resource.js';
import { asMachineAutoscaler, machineAutoscalers } from '../../../libs/model/queries/autoscaler-bounds.js';
import { type Reconciled, refsOf } from '../shell/kind.js';
import type { Shell } from '../shell/shell.js';
import { boundsChange, concerns, decideBounds } from './decide.js';

export const autoscalerBounds: Reconciled<Resource, ObjectRef, { shell: Shell }> = {
  decide: (state, { fleet }) => decideBounds(asMachineAutoscaler(state), fleet),
  run(target, { ref }, { shell: { store, tasks } }) {
    tasks.run(ref, `annotate/${target.uid}`, () =>
      store.change(target, { reason: 'bounds', object: ref }, ({ fleet }) => {
        const set = fleet.machineSet(target);
        return { events: set && boundsChange(set, fleet) };
      }),
    );
  },
  affectedBy({ object, before, after }, fleet) {
    if (object.kind === 'MachineAutoscaler') return refsOf(machineAutoscalers(fleet));
    if (after?.type !== 'machineSet') return [];
    if (before?.type === 'machineSet' && before.state.annotations === after.state.annotations) return [];
    return refsOf(machineAutoscalers(fleet).filter((each) => concerns(each, after.state)));
  },
};
