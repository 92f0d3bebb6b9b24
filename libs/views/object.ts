import type { Resource } from '../model/common/resource.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { type Aggregate, byKind, type StateOf } from '../model/fleet/kinds.js';
import { versionBase } from '../model/fleet/mode.js';
import { asMachineAutoscaler } from '../model/queries/autoscaler-bounds.js';
import type { KindName } from '../resources/kinds.js';
import { printableData } from '../util/printable.js';
import { budgetView } from './budget.js';
import { headroomView } from './headroom.js';
import { healthCheckView } from './health-check.js';
import { machineView } from './machine.js';
import { machineAutoscalerView } from './machine-autoscaler.js';
import { machineSetView } from './machine-set.js';
import { headerOf } from './metadata.js';
import { networkView } from './network.js';

export type ObjectView = ReturnType<typeof headerOf> & { spec: object; status?: object };

/** Undefined for what users do not apply, such as a launch. */
export function objectView(fleet: Fleet, aggregate: Aggregate | undefined): ObjectView | undefined {
  const view = viewWithSequence(fleet, aggregate);
  if (view)
    view.metadata.resourceVersion = String(versionBase(fleet) + Number(view.metadata.resourceVersion));
  return view;
}

/** Its resourceVersion is a bare sequence of the log. */
export function viewWithSequence(fleet: Fleet, aggregate: Aggregate | undefined): ObjectView | undefined {
  return aggregate && byKind(VIEWS, aggregate, fleet);
}

const VIEWS: { [Name in KindName]: (state: StateOf<Name>, fleet: Fleet) => ObjectView } = {
  Machine: derived(machineView),
  MachineSet: derived(machineSetView),
  MachineHealthCheck: derived(healthCheckView),
  MachineAutoscaler: derived((fleet, state) => machineAutoscalerView(fleet, asMachineAutoscaler(state))),
  ClusterAutoscaler: asWritten,
  Infrastructure: asWritten,
  Network: derived(networkView),
  MachineDisruptionBudget: derived(budgetView),
  Headroom: derived(headroomView),
  PriceList: asWritten,
};

/** A status that Drover derives quotes clouds and the cluster. */
function derived<State>(viewOf: (fleet: Fleet, state: State) => ObjectView) {
  return (state: State, fleet: Fleet): ObjectView => {
    const view = viewOf(fleet, state);
    return { ...view, status: printableData(view.status) };
  };
}

function asWritten(state: Resource, fleet: Fleet): ObjectView {
  return { ...headerOf(state, fleet.sequenceOf(state.ref)), spec: state.spec, status: state.status };
}
