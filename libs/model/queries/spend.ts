// What the fleet's VMs cost now. Disks, traffic and networks are not counted.
import { Lifecycle } from '../../gen/drover/v1/cloud.js';
import { cloudOf } from '../../providers/clouds.js';
import type { Fleet } from '../fleet/fleet.js';
import { accountOf } from '../machine/account.js';
import { isGone, type Machine } from '../machine/state.js';
import { type Price, type Purchase, priceBookOf, purchaseOf } from './prices.js';

export interface Bill extends Purchase {
  machine: Machine;
  region: string;
  price: Price | undefined;
}

export function isBilled({ vm, spec }: Machine): boolean {
  if (!vm || isGone(vm)) return false;
  const { lifecycle, state } = vm.instance;
  const { billedWhileStopped } = cloudOf(spec.providerSpec.value).machine;
  return lifecycle !== Lifecycle.STOPPED || billedWhileStopped.includes(state);
}

/** One for each of the Machines whose VM the cloud charges for. */
export function billsOf(fleet: Fleet, machines = fleet.machines()): Bill[] {
  return machines.filter(isBilled).map((machine) => {
    const book = priceBookOf(fleet, accountOf(machine));
    const purchase = purchaseOf(fleet, machine);
    const instanceType = book.spellingOf(purchase.instanceType);
    return { ...purchase, instanceType, machine, region: book.region, price: book.priceOf(purchase) };
  });
}

/** Of those that have a price. */
export const hourlyOf = (bills: Bill[]) => bills.reduce((sum, { price }) => sum + (price?.hourly ?? 0), 0);

/** The labels of a bill's series. */
export function labelsOf({ instanceType, region, zone, market }: Omit<Bill, 'machine' | 'price' | 'tariff'>) {
  return { instance_type: instanceType, region, zone, market };
}
