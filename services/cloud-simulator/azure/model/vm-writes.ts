import { uuidFrom } from '../../core/environment.js';
import { membersOf } from './availability-sets.js';
import type { VmBody } from './bodies.js';
import type { AzureCloud } from './cloud.js';
import { checkLocation } from './collection.js';
import { AzureError, type Doom, type Failure } from './errors.js';
import { idOf, type Ref } from './ids.js';
import { removeNic, removePublicIpsWithVm, reserveNic } from './nics.js';
import type { Operation, OperationKind, Written } from './operations.js';
import { disksOf, isSpot, nicIdsOf, type Vm } from './vm.js';
import { checkChange, checkVm, latestVersionFor } from './vm-checks.js';

/** `doom` is asked last, so that a PUT which is refused anyway uses up no fault. */
export function createVm(cloud: AzureCloud, ref: Ref, body: VmBody, doom?: Doom): Written<Vm> {
  const vmId = uuidFrom(cloud.world.ids);
  checkVm(cloud, { id: idOf(ref), name: ref.name, vmId, body });
  const failure = doom?.();
  const base = cloud.vms.begin(ref, body.location, body.tags ?? {}, 'Creating');
  const vm: Vm = {
    ...base,
    vmId,
    launch: body,
    body,
    exactVersion: latestVersionFor(cloud, body),
    faultDomain: nextFaultDomain(cloud, body),
  };
  attach(cloud, vm);
  return { ...steer(cloud, vm, 'vm-create', { power: 'starting' }, failure), created: true };
}

/** A repeated PUT, or a PATCH. On a VM that never got a host, `retry` tries for one again. */
export function updateVm(cloud: AzureCloud, vm: Vm, body: VmBody, retry: boolean, doom?: Doom): Written<Vm> {
  if (vm.provisioning === 'Deleting') {
    const message = `The operation is not allowed on VM '${vm.name}' since the VM is marked for deletion.`;
    throw new AzureError('OperationNotAllowed', message);
  }
  checkLocation(vm, body.location);
  checkChange(vm, body);
  const changed = { ...vm, body, tags: body.tags ?? {} };
  checkVm(cloud, changed);
  for (const id of nicIdsOf(vm.body)) cloud.nics.change(id, { vm: undefined });
  for (const { id } of disksOf(vm)) cloud.disks.change(id, { vm: undefined });
  attach(cloud, changed);

  const running = cloud.operations.get(vm.operationId);
  if (running || (!vm.power && !retry)) return { row: cloud.vms.put(changed), operation: running };
  const patch = { provisioning: 'Updating', power: vm.power ?? 'starting' } as const;
  return steer(cloud, changed, vm.power ? 'vm-update' : 'vm-create', patch, doom?.());
}

export function deleteVm(cloud: AzureCloud, vm: Vm, doom?: Doom): Operation {
  const running = vm.provisioning === 'Deleting' && cloud.operations.get(vm.operationId);
  return running || steer(cloud, vm, 'vm-delete', { provisioning: 'Deleting' }, doom?.()).operation;
}

export function stopVm(cloud: AzureCloud, vm: Vm, reason: Vm['reason']): void {
  const power = reason?.code === 'PowerOff' ? 'stopping' : 'deallocating';
  steer(cloud, vm, 'vm-stop', { provisioning: 'Updating', power, reason });
}

export function evictVm(cloud: AzureCloud, vm: Vm): void {
  const reason = { code: 'SpotEviction' };
  if (isSpot(vm.body) && vm.body.properties.evictionPolicy !== 'Delete') stopVm(cloud, vm, reason);
  else deleteVm(cloud, { ...vm, reason });
}

export function steer(cloud: AzureCloud, vm: Vm, kind: OperationKind, patch: Partial<Vm>, failure?: Failure) {
  const operation = cloud.operations.start(kind, vm, failure);
  return {
    row: cloud.vms.put({ ...vm, failure: undefined, ...patch, operationId: operation.id }),
    operation,
  };
}

export function finishVm(cloud: AzureCloud, { kind, target, failure, dueAt }: Operation): void {
  const vm = cloud.vms.get(target);
  if (!vm) return;
  if (kind === 'vm-delete' && !failure) {
    removeVm(cloud, vm);
    return;
  }
  const provisioning = failure ? 'Failed' : 'Succeeded';
  const poweredAt = vm.power === 'starting' ? dueAt : vm.poweredAt;
  const power = powerAfter(vm, failure);
  cloud.vms.put({ ...vm, provisioning, failure, power, poweredAt, operationId: undefined });
}

function powerAfter({ power }: Vm, failure: Failure | undefined): Vm['power'] {
  if (power === 'stopping') return 'stopped';
  if (power === 'deallocating') return 'deallocated';
  if (power !== 'starting') return power;
  // A guest that does not report in fails the operation although the VM runs.
  return !failure || failure.code.startsWith('OSProvisioning') ? 'running' : undefined;
}

function removeVm(cloud: AzureCloud, vm: Vm): void {
  const { disks, nics, world } = cloud;
  for (const { id, deleteOption } of disksOf(vm)) {
    if (deleteOption === 'Delete') disks.delete(id);
    else disks.change(id, { vm: undefined });
  }
  for (const { id, properties } of vm.body.properties.networkProfile.networkInterfaces) {
    const nic = nics.get(id);
    if (!nic) continue;
    removePublicIpsWithVm(cloud, nic);
    nics.change(id, { vm: undefined });
    if (properties?.deleteOption === 'Delete') removeNic(cloud, id);
    else if (world.config.nicReservedAfterDelete) reserveNic(cloud, id, vm.id);
  }
  cloud.vms.delete(vm.id);
  cloud.deletedVms.set(vm.vmId, { ...vm, operationId: undefined, deletedAt: world.clock.now() });
}

/** A new disk gets the tags that the VM has then, and keeps them. */
function attach({ nics, disks }: AzureCloud, vm: Vm): void {
  for (const id of nicIdsOf(vm.body)) nics.change(id, { vm: vm.id, reservation: undefined });
  for (const { id, ref, sku, sizeGb, osType } of disksOf(vm)) {
    const base = disks.get(id) ?? disks.begin(ref, vm.location, vm.tags, 'Succeeded');
    disks.put({ ...base, sku, sizeGb, osType, zones: vm.body.zones, vm: vm.id });
  }
}

function nextFaultDomain(cloud: AzureCloud, { properties }: VmBody): number | undefined {
  const set = cloud.availabilitySets.get(properties.availabilitySet?.id);
  return set && membersOf(cloud, set).length % set.body.properties.platformFaultDomainCount;
}
