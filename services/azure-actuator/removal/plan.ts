// What belongs to a VM. Once the VM is deleted nothing tells any more, so the controller stores this first.
import type { Disk, VirtualMachine } from '@azure/arm-compute';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import { parseSpec } from '../../../libs/cloud-call/inputs.js';
import type { Blueprint, InstanceRef } from '../../../libs/gen/drover/v1/actuator.js';
import type { Instance } from '../../../libs/gen/drover/v1/cloud.js';
import { azureProviderSpecSchema } from '../../../libs/providers/azure/provider-spec.js';
import type { Arm } from '../account/accounts.js';
import { idOf, keyOf, locate } from '../ids.js';
import { publicIpIdsOf } from '../instances/instance.js';
import { getDisk, getNic } from '../instances/inventory.js';
import { availabilitySetNameOf, nicNameOf, osDiskNameOf, publicIpNameOf } from '../launch/names.js';
import type { Parts } from './parts.js';

/**
 * For a VM that has gone already, the usual names stand in, but only if Drover ever knew it: else what
 * has those names is someone else's. Further NICs and data disks follow their deleteOption.
 */
export async function partsOf(
  arm: Arm,
  { instanceId: id, recorded }: InstanceRef,
  vm: VirtualMachine | undefined,
  blueprint: Blueprint,
): Promise<Parts> {
  if (!vm && !recorded?.incarnation && !recorded?.launchId) return { vm: id, publicIps: [] };
  const spec = parseSpec(azureProviderSpecSchema, blueprint);
  const { clusterId, machineSet } = blueprint;
  const at = locate(id);
  const nics = vm?.networkProfile?.networkInterfaces ?? [];
  const nic = vm ? (nics.find(({ primary }) => primary) ?? nics[0])?.id : idOf(at, 'nic', nicNameOf(at.name));

  const usualIp = idOf(at, 'publicIp', publicIpNameOf(clusterId, at.name));
  const attached = publicIpIdsOf((nic && (await getNic(arm, nic))) || {});
  // An address of any other name was attached by someone else, and is theirs.
  const hasIp = spec.publicIP || attached.some((ip) => keyOf(ip) === keyOf(usualIp));

  const mayBeInSet = machineSet && !spec.zone && !spec.spotVMOptions;
  const usualSet = mayBeInSet
    ? idOf(at, 'availabilitySet', availabilitySetNameOf(clusterId, machineSet))
    : undefined;
  const set = vm ? vm.availabilitySet?.id : usualSet;
  return {
    vm: id,
    nic,
    publicIps: hasIp ? [usualIp] : [],
    osDisk: await osDiskOf(arm, id, vm, recorded),
    availabilitySet: spec.availabilitySet ? undefined : set,
  };
}

async function osDiskOf(
  arm: Arm,
  id: string,
  vm: VirtualMachine | undefined,
  recorded: Instance | undefined,
): Promise<string | undefined> {
  const at = locate(id);
  const diskId = vm?.storageProfile?.osDisk?.managedDisk?.id ?? idOf(at, 'disk', osDiskNameOf(at.name));
  // A launched VM took its disk along, so one that has the name now was kept on purpose or is another.
  if (!vm) return recorded?.launchId ? undefined : diskId;
  if (vm.provisioningState === 'Succeeded') return diskId;
  const disk = await getDisk(arm, diskId);
  return !disk || isMadeFor(id, vm, disk) ? diskId : undefined;
}

/** The disks that a VM's failed creation has made. */
export async function disksMadeFor(arm: Arm, id: string, vm: VirtualMachine): Promise<string[]> {
  const { osDisk, dataDisks = [] } = vm.storageProfile ?? {};
  const ids = [osDisk, ...dataDisks].flatMap((each) =>
    each?.name ? idOf(locate(id), 'disk', each.name) : [],
  );
  const disks = await allFinished(ids.map((each) => getDisk(arm, each)));
  return disks.flatMap((disk) => (disk?.id && isMadeFor(id, vm, disk) ? disk.id : []));
}

/** A creation can fail because a disk of that name was there already. */
function isMadeFor(id: string, vm: VirtualMachine, disk: Disk): boolean {
  const isYounger = disk.timeCreated && vm.timeCreated && disk.timeCreated >= vm.timeCreated;
  return isYounger || keyOf(disk.managedBy) === keyOf(id);
}
