// The two ways to read VMs: one by its id, or all of a subscription by lists.
import type { Disk, VirtualMachine } from '@azure/arm-compute';
import type { NetworkInterface, PublicIPAddress } from '@azure/arm-network';
import { allFinished, asFailure } from '../../../libs/cloud-call/failure.js';
import type { Arm } from '../account/accounts.js';
import { keyOf, locate } from '../ids.js';
import { ifFound, readAll } from '../sdk/calls.js';
import { nicIdsOf, powerStateOf, publicIpIdsOf, type Reading } from './instance.js';

/** By `keyOf` of the id. Each VM has its instance view, if the list gave one. */
export interface Inventory {
  vms: Map<string, VirtualMachine>;
  nics: Map<string, NetworkInterface>;
  publicIps: Map<string, PublicIPAddress>;
}

export function getVm({ compute }: Arm, id: string): Promise<VirtualMachine | undefined> {
  const { group, name } = locate(id);
  return ifFound(compute.virtualMachines.get(group, name, { expand: 'instanceView' }));
}

export function getDisk({ compute }: Arm, id: string): Promise<Disk | undefined> {
  const { group, name } = locate(id);
  return ifFound(compute.disks.get(group, name));
}

export function getNic({ network }: Arm, id: string): Promise<NetworkInterface | undefined> {
  const { group, name } = locate(id);
  return ifFound(network.networkInterfaces.get(group, name));
}

export function getPublicIp({ network }: Arm, id: string): Promise<PublicIPAddress | undefined> {
  const { group, name } = locate(id);
  return ifFound(network.publicIPAddresses.get(group, name));
}

export async function readOne(arm: Arm, id: string): Promise<Reading | undefined> {
  const vm = await getVm(arm, id);
  if (!vm) return undefined;
  try {
    const nics = present(await allFinished(nicIdsOf(vm).map((nic) => getNic(arm, nic))));
    const publicIps = present(
      await allFinished(nics.flatMap(publicIpIdsOf).map((ip) => getPublicIp(arm, ip))),
    );
    return { vm, nics, publicIps };
  } catch (thrown) {
    // A part in a group that Drover may not read must not hide every VM of the batch.
    if (asFailure(thrown).error.code !== 'AuthorizationFailed') throw thrown;
    return { vm, nics: [], publicIps: [] };
  }
}

/** Subscription-wide, since only that list gives power states. So it covers every resource group too. */
export async function takeInventory({ compute, network }: Arm): Promise<Inventory> {
  const [models, statuses, nics, publicIps] = await allFinished([
    readAll(compute.virtualMachines.listAll()),
    readAll(compute.virtualMachines.listAll({ statusOnly: 'true' })),
    readAll(network.networkInterfaces.listAll()),
    readAll(network.publicIPAddresses.listAll()),
  ]);
  const views = byKey(statuses);
  const vms = models.map((vm) => ({ ...vm, instanceView: views.get(keyOf(vm.id))?.instanceView }));
  return { vms: byKey(vms), nics: byKey(nics), publicIps: byKey(publicIps) };
}

/** Undefined where the lists, which lag each on its own, do not tell the whole of a VM that is up. */
export function readingIn(inventory: Inventory, id: string | undefined): Reading | undefined {
  const vm = inventory.vms.get(keyOf(id));
  if (!vm) return undefined;
  const nics = nicIdsOf(vm).map((nic) => inventory.nics.get(keyOf(nic)));
  const publicIps = present(nics)
    .flatMap(publicIpIdsOf)
    .map((ip) => inventory.publicIps.get(keyOf(ip)));
  const hasParts = [...nics, ...publicIps].every(Boolean);
  if (['Creating', 'Deleting'].includes(vm.provisioningState ?? '') && !hasParts)
    return { vm, nics: [], publicIps: [] };
  const needsPower = !['Creating', 'Deleting', 'Failed'].includes(vm.provisioningState ?? '');
  if (!hasParts || (needsPower && !powerStateOf(vm))) return undefined;
  return { vm, nics: present(nics), publicIps: present(publicIps) };
}

const present = <T>(items: (T | undefined)[]): T[] => items.filter((item) => item !== undefined);

function byKey<T extends { id?: string }>(resources: T[]): Map<string, T> {
  return new Map(resources.map((resource) => [keyOf(resource.id), resource]));
}
