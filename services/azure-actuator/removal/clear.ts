import { inStep } from '../../../libs/cloud-call/call-context.js';
import type { ClearRequest, Unfinished } from '../../../libs/gen/drover/v1/actuator.js';
import type { Arm, Target } from '../account/accounts.js';
import { idOf } from '../ids.js';
import { getVm } from '../instances/inventory.js';
import { type Order, orderOf } from '../launch/frozen-request.js';
import { nicNameOf, publicIpNameOf } from '../launch/names.js';
import { REASONS } from '../reasons.js';
import { launchIdOf, MACHINE_TAG, type Tagged, tagValue } from '../tags.js';
import { type Parts, removeParts } from './parts.js';
import { disksMadeFor } from './plan.js';
import { deleteVm, type Memo, readMemo, storeFirst, unfinished } from './vm-deletion.js';

/** Undefined once nothing is left. A surplus VM is waited for: the sweep ends it. */
export async function clear(target: Target, request: ClearRequest): Promise<Unfinished | undefined> {
  const order = orderOf(request);
  const arm = await target.connect(order.subscription);
  const memo = readMemo(request.discarded?.memo);
  const deleting =
    request.discarded &&
    (await inStep({ failureReason: REASONS.deleteVm }, () => deleteDiscarded(arm, order, memo)));
  if (deleting) return deleting;

  const owns = (resource: Tagged) => tagValue(resource, MACHINE_TAG) === order.machineUid;
  const waitingFor = await removeParts(arm, memo?.parts ?? partsFor(order), {
    clusterId: order.clusterId,
    owns,
  });
  return waitingFor === undefined ? undefined : unfinished(memo, { waitingFor });
}

/** The VM never ran, so its disks are empty, and even those that were to be kept go. */
async function deleteDiscarded(
  arm: Arm,
  order: Order,
  memo: Memo | undefined,
): Promise<Unfinished | undefined> {
  const parts = partsFor(order);
  const vm = await getVm(arm, parts.vm);
  if (!vm || launchIdOf(vm, order) !== order.launchId) return undefined;
  return memo
    ? deleteVm(arm, vm, memo)
    : storeFirst({ ...parts, disks: await disksMadeFor(arm, parts.vm, vm) });
}

function partsFor(order: Order): Parts {
  const { name, clusterId, availabilitySet } = order;
  return {
    vm: idOf(order, 'vm', name),
    nic: idOf(order, 'nic', nicNameOf(name)),
    publicIps: order.publicIp ? [idOf(order, 'publicIp', publicIpNameOf(clusterId, name))] : [],
    availabilitySet: availabilitySet && idOf(order, 'availabilitySet', availabilitySet.name),
  };
}
