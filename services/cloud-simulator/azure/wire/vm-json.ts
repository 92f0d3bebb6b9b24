import { stableHex, uuidFrom } from '../../core/environment.js';
import { TYPES, withUpperGroup } from '../model/ids.js';
import { disksOf, etagOf, type Vm } from '../model/vm.js';

export const isoTime = (ms: number): string => new Date(ms).toISOString();
export const tagsJson = ({ tags }: { tags: object }) => (Object.keys(tags).length > 0 ? tags : undefined);
export const guidOf = (...parts: unknown[]): string =>
  uuidFrom({ hex: (digits) => stableHex(digits, parts) });

export function vmJson(vm: Vm, withInstanceView = false) {
  const { properties, ...top } = vm.body;
  const { customData: _data, adminPassword: _password, ...osProfile } = properties.osProfile;
  const [osDisk, ...dataDisks] = disksOf(vm).map(
    ({ id, name, sku, sizeGb, osType, deleteOption, given }) => ({
      ...given,
      osType,
      name,
      // Azure names a disk's id only once the VM has been made.
      managedDisk: {
        ...given.managedDisk,
        storageAccountType: sku,
        id: vm.provisioning === 'Creating' ? undefined : withUpperGroup(id),
      },
      deleteOption,
      diskSizeGB: sizeGb,
    }),
  );
  return {
    ...top,
    name: vm.name,
    id: vm.id,
    type: TYPES.vm,
    location: vm.location,
    tags: tagsJson(vm),
    properties: {
      ...properties,
      provisioningState: vm.provisioning,
      vmId: vm.vmId,
      storageProfile: {
        ...properties.storageProfile,
        imageReference: {
          ...properties.storageProfile.imageReference,
          ...(vm.exactVersion && { exactVersion: vm.exactVersion }),
        },
        osDisk,
        dataDisks,
      },
      osProfile: { secrets: [], allowExtensionOperations: true, ...osProfile },
      userData: undefined,
      timeCreated: isoTime(vm.createdAt),
      instanceView: withInstanceView ? instanceViewJson(vm) : undefined,
    },
    etag: etagOf(vm),
  };
}

export const listedVmJson = (vm: Vm) => ({ ...vmJson(vm), id: withUpperGroup(vm.id) });

export const vmStatusJson = (vm: Vm) => ({
  name: vm.name,
  id: withUpperGroup(vm.id),
  type: TYPES.vm,
  location: vm.location,
  properties: { instanceView: instanceViewJson(vm) },
});

export function instanceViewJson({ provisioning, failure, power, faultDomain, body }: Vm) {
  const state = provisioning.toLowerCase();
  const settled = provisioning === 'Succeeded' || provisioning === 'Failed';
  const provisioningStatus = {
    code: ['ProvisioningState', state, failure?.code].filter(Boolean).join('/'),
    level: failure ? 'Error' : 'Info',
    displayStatus: settled ? `Provisioning ${state}` : provisioning,
    message: failure?.message,
  };
  const powerStatus = power && { code: `PowerState/${power}`, level: 'Info', displayStatus: `VM ${power}` };
  return {
    computerName: power === 'running' ? body.properties.osProfile.computerName : undefined,
    platformFaultDomain: faultDomain,
    platformUpdateDomain: faultDomain,
    hyperVGeneration: 'V2',
    statuses: powerStatus ? [provisioningStatus, powerStatus] : [provisioningStatus],
  };
}
