import type { DiskBody, VmBody } from './bodies.js';
import type { AzureCloud } from './cloud.js';
import type { Resource } from './collection.js';
import type { Failure } from './errors.js';
import { idOf, parseId, TYPES } from './ids.js';

type Power = 'starting' | 'running' | 'stopping' | 'stopped' | 'deallocating' | 'deallocated';

export interface Vm extends Resource {
  vmId: string;
  /** The PUT that made it, with digests in place of secrets. */
  launch: VmBody;
  /** The same, with later changes. */
  body: VmBody;
  /** What the image's "latest" stood for when it was made. */
  exactVersion?: string;
  /** Absent if it never got a host. */
  power?: Power;
  poweredAt?: number;
  /** Of its last operation. */
  failure?: Failure;
  /** Why it was stopped or deleted by hand. */
  reason?: Partial<Failure>;
  faultDomain?: number;
  hidden?: boolean;
  protected?: boolean;
  deletedAt?: number;
}

export interface Disk extends Resource {
  sizeGb: number;
  sku: string;
  osType?: string;
  zones?: string[];
  /** The id of the VM that has it. */
  vm?: string;
}

export const etagOf = ({ version }: Vm): string => `"${version}"`;

export const isSpot = ({ properties }: VmBody): boolean => (properties.priority ?? 'Regular') !== 'Regular';

export const nicIdsOf = ({ properties }: VmBody): string[] =>
  properties.networkProfile.networkInterfaces.map(({ id }) => id);

/** The OS disk first, with Azure's defaults filled in. */
export function disksOf({ id, name: vmName, vmId, body }: Pick<Vm, 'id' | 'name' | 'vmId' | 'body'>) {
  const { osDisk, dataDisks = [] } = body.properties.storageProfile;
  const describe = (disk: DiskBody, label: string, osType?: string) => {
    const name = disk.name ?? `${vmName}_${label}_${vmId.replaceAll('-', '')}`;
    const ref = { ...parseId(id), type: TYPES.disk, name };
    const sku = disk.managedDisk?.storageAccountType ?? 'Standard_LRS';
    const deleteOption = disk.diffDiskSettings ? 'Delete' : (disk.deleteOption ?? 'Detach');
    return {
      id: idOf(ref),
      ref,
      name,
      sku,
      sizeGb: disk.diskSizeGB ?? 30,
      osType,
      deleteOption,
      given: disk,
    };
  };
  return [
    describe(osDisk, 'OsDisk_1', osDisk.osType ?? 'Linux'),
    ...dataDisks.map((disk) => describe(disk, `disk${disk.lun + 2}`)),
  ] as const;
}

export function addressesOf({ nics, publicIps }: AzureCloud, vm: Vm) {
  const own = vm.deletedAt === undefined ? nicIdsOf(vm.body).flatMap((id) => nics.get(id) ?? []) : [];
  return {
    privateIps: own.flatMap(({ addresses }) => addresses.map(({ address }) => address)),
    publicIps: own
      .flatMap(({ body }) => body.properties.ipConfigurations)
      .flatMap(({ properties }) => publicIps.get(properties.publicIPAddress?.id)?.address ?? []),
  };
}
