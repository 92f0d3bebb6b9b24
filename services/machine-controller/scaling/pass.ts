import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Change, Fleet } from '../../../libs/model/fleet.js';
import type { Resource } from '../../../libs/model/resource.js';
import type { World } from '../core/decision.js';
import { removeIfFinalized } from '../core/finalizers.js';
import type { Pass } from '../core/reconciler.js';
import type { Shell } from '../core/shell.js';

export function createBoundsPass(_shell: Shell): (state: Resource, world: World) => Pass {
  return (state) => ({ events: removeIfFinalized(state) });
}

/** The further objects whose next step may have changed with a commit of any kind. */
export function affectedThroughBounds(_change: Change, _fleet: Fleet): ObjectRef[] {
  return [];
}
