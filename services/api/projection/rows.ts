import type { OwnerReference } from '../../../libs/gen/drover/v1/log.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { printableData } from '../../../libs/util/printable.js';
import { labelsOf, machineViewIn, surroundingsOf } from '../../../libs/views/machine.js';
import type { Surroundings } from '../../../libs/views/machine-conditions.js';
import { asServed, resolvedOwners, servedView } from '../../../libs/views/served.js';
import type { Row } from '../collection.js';
import type { TracedFleet } from './traced-fleet.js';

/** There are many Machines, and a view is larger than the state, so it is made only when it is asked for. */
class MachineRow implements Row {
  constructor(
    readonly key: string,
    readonly sequence: number,
    readonly machine: Machine,
    readonly surroundings: Surroundings,
    readonly owners: OwnerReference[],
  ) {}

  get labels() {
    return printableData(labelsOf(this.machine));
  }

  get object() {
    const view = asServed(machineViewIn(this.surroundings, this.machine, 0), this.machine, this.owners);
    view.status = printableData(view.status);
    return view;
  }
}

/** Without a `sequence`, the row gets the object's own. */
export function rowOf(
  fleet: TracedFleet,
  key: string,
  aggregate: Aggregate,
  sequence?: number,
): Row | undefined {
  const refOf = (uid: string) => fleet.refOf(uid);
  if (aggregate.type === 'machine') {
    const { state } = aggregate;
    const { surroundings, resourceVersion } = surroundingsOf(fleet, state);
    return new MachineRow(
      key,
      sequence ?? resourceVersion,
      state,
      surroundings,
      resolvedOwners(state, refOf),
    );
  }
  const object = servedView(fleet, aggregate, refOf);
  if (!object) return undefined;
  const ownVersion = Number(object.metadata.resourceVersion);
  // That one also moves with commits that change nothing here.
  object.metadata.resourceVersion = '';
  return { key, object, sequence: sequence ?? ownVersion };
}

export function showTheSame(a: Row | undefined, b: Row | undefined): boolean {
  if (!a || !b) return a === b;
  const haveOneSource =
    a instanceof MachineRow &&
    b instanceof MachineRow &&
    a.machine === b.machine &&
    jsonEqual([a.owners, a.surroundings], [b.owners, b.surroundings]);
  return haveOneSource || jsonEqual(a.object, b.object);
}
