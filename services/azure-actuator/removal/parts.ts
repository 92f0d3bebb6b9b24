// Removes the resources around a VM. Each is read first, and left alone if anything else uses it.

import { z } from 'zod';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import type { Arm } from '../account/accounts.js';
import { failureOfOperation, rememberOperation } from '../account/operations.js';
import { keyOf, locate } from '../ids.js';
import { getDisk, getNic, getPublicIp } from '../instances/inventory.js';
import { SET_SUFFIX } from '../launch/names.js';
import { REASONS } from '../reasons.js';
import { ifFound, submit } from '../sdk/calls.js';
import { isInCluster, NETWORK_TAG, type Tagged, tagValue } from '../tags.js';

/** Resource ids. */
export const partsSchema = z.object({
  vm: z.string(),
  nic: z.string().optional(),
  publicIps: z.array(z.string()),
  osDisk: z.string().optional(),
  /** All of them, in place of `osDisk`, if the VM never ran. */
  disks: z.array(z.string()).optional(),
  availabilitySet: z.string().optional(),
});

export type Parts = z.infer<typeof partsSchema>;

interface Claim {
  clusterId: string;
  /** Whether a NIC or public IP is the caller's to remove. */
  owns(resource: Tagged): boolean;
}

/** What to wait for. Undefined once there is nothing more to do. */
type Wait = Promise<string | undefined>;

export async function removeParts(arm: Arm, parts: Parts, claim: Claim): Wait {
  const waits = await allFinished([
    removeNetwork(arm, parts, claim),
    ...[parts.osDisk, ...(parts.disks ?? [])].map((id) =>
      inStep({ failureReason: REASONS.deleteDisk }, () => removeDisk(arm, id, parts)),
    ),
    inStep({ failureReason: REASONS.deleteAvailabilitySet }, () => removeAvailabilitySet(arm, parts, claim)),
  ]);
  return waits.find(Boolean);
}

/** A public IP cannot go before its NIC. */
async function removeNetwork(arm: Arm, parts: Parts, claim: Claim): Wait {
  const wait = await inStep({ failureReason: REASONS.deleteNic }, () => removeNic(arm, parts, claim));
  if (wait) return wait;
  const waits = await inStep({ failureReason: REASONS.deletePublicIp }, () =>
    allFinished(parts.publicIps.map((id) => removePublicIp(arm, id, parts, claim))),
  );
  return waits.find(Boolean);
}

async function removeNic(arm: Arm, { nic: id, vm }: Parts, { owns }: Claim): Wait {
  const nic = id && (await getNic(arm, id));
  if (!id || !nic || !owns(nic)) return undefined;
  if (nic.virtualMachine) return waitIfHeldBy(vm, nic.virtualMachine.id, id);
  return remove(arm, id, nic, (group, name) => arm.network.networkInterfaces.beginDelete(group, name));
}

async function removePublicIp(arm: Arm, id: string, { nic }: Parts, { owns }: Claim): Wait {
  const ip = await getPublicIp(arm, id);
  // A Network's address has the cluster's tag too, and no NIC.
  if (!ip || !owns(ip) || ip.natGateway || tagValue(ip, NETWORK_TAG)) return undefined;
  if (ip.ipConfiguration) {
    // A NIC that is still there by now is not the caller's, and keeps its address.
    const holder = ip.ipConfiguration.id?.replace(/\/ipConfigurations\/[^/]+$/i, '');
    return nic && !(await getNic(arm, nic)) ? waitIfHeldBy(nic, holder, id) : undefined;
  }
  return remove(arm, id, ip, (group, name) => arm.network.publicIPAddresses.beginDelete(group, name));
}

async function removeDisk(arm: Arm, id: string | undefined, { vm }: Parts): Wait {
  const disk = id && (await getDisk(arm, id));
  if (!id || !disk) return undefined;
  if (disk.managedBy) return waitIfHeldBy(vm, disk.managedBy, id);
  return remove(arm, id, disk, (group, name) => arm.compute.disks.delete(group, name).submitted());
}

/** Azure refuses to delete a set that holds a VM, and a launch makes a set again that has gone. */
async function removeAvailabilitySet(
  arm: Arm,
  { availabilitySet: id, vm }: Parts,
  { clusterId }: Claim,
): Wait {
  if (!id || !keyOf(id).endsWith(SET_SUFFIX)) return undefined;
  const { group, name } = locate(id);
  const { availabilitySets } = arm.compute;
  const set = await ifFound(availabilitySets.get(group, name));
  if (!set || !isInCluster(set, clusterId)) return undefined;
  const members = set.virtualMachines ?? [];
  if (members.length > 0) return members.map((member) => waitIfHeldBy(vm, member.id, id)).find(Boolean);
  await submit(availabilitySets.delete(group, name));
  arm.availabilitySets.forget(keyOf(id));
  return undefined;
}

function waitIfHeldBy(own: string, holder: string | undefined, id: string): string | undefined {
  return keyOf(holder) === keyOf(own) ? `${locate(own).name} to let go of ${locate(id).name}` : undefined;
}

/** A deletion that failed is sent again, and its failure is this step's. */
async function remove(
  arm: Arm,
  id: string,
  { provisioningState }: { provisioningState?: string },
  send: (group: string, name: string) => Promise<unknown>,
): Wait {
  const { group, name } = locate(id);
  if (provisioningState === 'Deleting') return `${name} to be deleted`;
  const failure = await failureOfOperation(arm, 'DELETE', id);
  const reply = await submit(send(group, name));
  await rememberOperation(arm, 'DELETE', id, reply);
  if (reply.status !== 202 && !reply.operation) return undefined;
  if (failure) throw failure;
  return `${name} to be deleted`;
}
