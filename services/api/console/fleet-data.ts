import { controllerOf } from '../../../libs/model/common/resource.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { boundsOf } from '../../../libs/model/queries/autoscaler-bounds.js';
import {
  accountOfSet,
  currencyOf,
  nextPurchaseOf,
  priceOf,
  purchaseOf,
} from '../../../libs/model/queries/prices.js';
import { isBilled } from '../../../libs/model/queries/spend.js';
import { groupBy } from '../../../libs/util/collections.js';
import { phaseOf } from '../../../libs/views/machine.js';
import type { FleetData, MachineRow, SetRow } from './contract.js';

export const hourlyOf = (fleet: Fleet, machine: Machine) =>
  isBilled(machine) ? priceOf(fleet, machine)?.hourly : undefined;

/** Every Machine once, under its set. Sets that are scaled to zero come last. */
export function fleetData(fleet: Fleet): FleetData {
  const sets = fleet.machineSets().map((set) => setRow(fleet, set));
  const loose = fleet
    .machines()
    .filter((machine) => fleet.withUid(controllerOf(machine)?.uid ?? '')?.type !== 'machineSet');
  const rest = [...groupBy(loose, ({ ref }) => ref.namespace)].map(([namespace, machines]) => ({
    namespace,
    name: '',
    provider: '',
    instanceType: '',
    zone: '',
    machines: machineRows(fleet, machines),
  }));
  const inOrder = (a: SetRow, b: SetRow) =>
    a.namespace.localeCompare(b.namespace) || a.name.localeCompare(b.name, 'en', { numeric: true });
  const all = [...sets.sort(inOrder), ...rest.sort(inOrder)];
  const isUnused = ({ machines, desired }: SetRow) => Number(machines.length === 0 && !desired);
  return { currency: currencyOf(fleet), sets: all.sort((a, b) => isUnused(a) - isUnused(b)) };
}

function setRow(fleet: Fleet, set: MachineSet): SetRow {
  const { instanceType, zone } = nextPurchaseOf(fleet, set);
  return {
    namespace: set.ref.namespace,
    name: set.ref.name,
    provider: accountOfSet(set).provider,
    instanceType,
    zone,
    desired: set.spec.replicas,
    bounds: boundsOf(set, fleet),
    machines: machineRows(fleet, fleet.ownedBy(set.ref.uid)),
  };
}

/** Oldest first, so that a new one moves no other's tile. */
function machineRows(fleet: Fleet, machines: Machine[]): MachineRow[] {
  const rows = machines.map((machine) => {
    const { instanceType, zone, market } = purchaseOf(fleet, machine);
    const { ref, createdAt, node, vm } = machine;
    const hourly = hourlyOf(fleet, machine);
    return {
      name: ref.name,
      phase: phaseOf(machine),
      instanceType,
      zone,
      market,
      createdAt,
      hourly,
      unpriced: (hourly === undefined && isBilled(machine)) || undefined,
      node: node?.name,
      ready: node?.ready,
      instanceId: vm?.instance.id,
    };
  });
  return rows.sort((a, b) => a.createdAt - b.createdAt || (a.name < b.name ? -1 : 1));
}
