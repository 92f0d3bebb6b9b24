import { required } from '../../../libs/util/errors.js';
import type { NodeFacts, VmSource } from '../kubelet/vm.js';
import type { AzureCloud } from './model/cloud.js';
import { providerIdOf } from './model/ids.js';
import { addressesOf, type Vm } from './model/vm.js';
import { imageOf } from './model/vm-checks.js';
import { evictVm } from './model/vm-writes.js';

export function azureVms(cloud: AzureCloud): VmSource {
  const require = (id: string) => required(cloud.vms.get(id), `the VM ${id}`);
  return {
    vms: () => {
      cloud.settle();
      return cloud.vms
        .all()
        .filter(({ provisioning }) => provisioning !== 'Deleting')
        .map(({ id, body, power, poweredAt }) => ({
          id,
          imageId: imageOf(body),
          runningSince: power === 'running' ? poweredAt : undefined,
        }));
    },
    nodeFacts: (id) => nodeFacts(cloud, require(id)),
    reclaim: (id) => evictVm(cloud, require(id)),
  };
}

function nodeFacts(cloud: AzureCloud, vm: Vm): NodeFacts {
  const { vmSize } = vm.body.properties.hardwareProfile;
  const size = required(cloud.sizes.get(vmSize), `the size ${vmSize}`);
  const name = vm.name.toLowerCase();
  const { privateIps, publicIps } = addressesOf(cloud, vm);
  const zone = vm.body.zones?.[0] && `${vm.location}-${vm.body.zones[0]}`;
  return {
    name,
    providerId: providerIdOf(vm.id),
    addresses: [
      ...privateIps.map((address) => ({ type: 'InternalIP', address })),
      ...publicIps.map((address) => ({ type: 'ExternalIP', address })),
      { type: 'Hostname', address: name },
    ],
    region: vm.location,
    zone: zone ?? String(vm.faultDomain ?? 0),
    instanceType: size.name,
    architecture: size.architecture === 'Arm64' ? 'arm64' : 'amd64',
    labels: { 'topology.disk.csi.azure.com/zone': zone ?? '' },
    cpus: size.vCpusAvailable,
    memoryMib: Math.round(size.memoryGb * 1024),
    gpus: size.gpus,
    system: vm.body.properties.storageProfile.osDisk.osType?.toLowerCase(),
  };
}
