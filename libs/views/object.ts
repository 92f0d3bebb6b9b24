import type { Aggregate } from '../model/fleet/evolve.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { versionBase } from '../model/fleet/mode.js';
import { asMachineAutoscaler } from '../model/queries/autoscaler-bounds.js';
import { printableData } from '../util/printable.js';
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
  const view = rawView(fleet, aggregate);
  // A status quotes clouds and the cluster. An Infrastructure's is the user's, and is served as written.
  if (view && view.kind !== 'Infrastructure') view.status = printableData(view.status);
  return view;
}

function rawView(fleet: Fleet, aggregate: Aggregate | undefined): ObjectView | undefined {
  switch (aggregate?.type) {
    case 'machine':
      return machineView(fleet, aggregate.state);
    case 'machineSet':
      return machineSetView(fleet, aggregate.state);
    case 'healthCheck':
      return healthCheckView(fleet, aggregate.state);
    case 'network':
      return networkView(fleet, aggregate.state);
    case 'resource': {
      const { state } = aggregate;
      if (state.ref.kind === 'MachineAutoscaler')
        return machineAutoscalerView(fleet, asMachineAutoscaler(state));
      return { ...headerOf(state, fleet.sequenceOf(state.ref)), spec: state.spec, status: state.status };
    }
    default:
      return undefined;
  }
}
