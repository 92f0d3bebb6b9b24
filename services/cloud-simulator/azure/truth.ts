// The model as the control API shows it: without lag, and with ids as they were first spelled.
import { membersOf } from './model/availability-sets.js';
import type { AzureCloud } from './model/cloud.js';
import type { Resource } from './model/collection.js';
import { parseId, providerIdOf } from './model/ids.js';
import { gatewayOf, userOf } from './model/networks.js';
import { reservedFor, usersOf } from './model/nics.js';
import { nicIn } from './model/subnets.js';
import type { LoadBalancer } from './model/surroundings.js';
import { addressesOf, disksOf, isSpot, nicIdsOf, type Vm } from './model/vm.js';
import { exactImageOf } from './model/vm-checks.js';

export type AzureInstance = ReturnType<typeof vmTruth>;
export type AzureResource = ReturnType<typeof resourcesTruth>[number];
export type AzureLoadBalancer = ReturnType<typeof balancerTruth>;

/** In the words that the control API uses for every cloud. Only Azure has `failed`. */
export function stateOf({ deletedAt, provisioning, power }: Vm) {
  if (deletedAt !== undefined) return 'terminated';
  if (provisioning === 'Deleting') return 'shutting-down';
  if (provisioning === 'Failed' || !power) return 'failed';
  if (power === 'starting') return 'pending';
  if (power === 'running') return 'running';
  return power === 'stopping' || power === 'deallocating' ? 'stopping' : 'stopped';
}

export function vmTruth(cloud: AzureCloud, vm: Vm) {
  const { subscription, group } = parseId(vm.id);
  const { privateIps, publicIps } = addressesOf(cloud, vm);
  return {
    cloud: 'azure',
    id: vm.id,
    providerId: providerIdOf(vm.id),
    name: vm.name,
    vmId: vm.vmId,
    subscription,
    resourceGroup: group,
    region: vm.location,
    zone: vm.body.zones?.[0],
    state: stateOf(vm),
    stateReason: vm.failure ?? vm.reason,
    provisioningState: vm.provisioning,
    powerState: vm.power,
    /** Lists show it now. */
    visible: !vm.hidden && cloud.vms.asListed(vm.id)?.vmId === vm.vmId,
    hidden: vm.hidden ?? false,
    protected: vm.protected ?? false,
    tags: vm.tags,
    launchedAt: vm.createdAt,
    imageId: exactImageOf(vm),
    instanceType: vm.body.properties.hardwareProfile.vmSize,
    lifecycle: isSpot(vm.body) ? 'spot' : undefined,
    privateIp: privateIps[0],
    publicIp: publicIps[0],
    networkInterfaceIds: nicIdsOf(vm.body),
    diskIds: disksOf(vm).map(({ id }) => id),
    /** The body of the PUT that made it, with digests in place of secrets. */
    launch: vm.launch,
  };
}

/** All that a client can create, and so leak. */
export function resourcesTruth(cloud: AzureCloud) {
  const entry = <Kind extends string>(kind: Kind, row: Resource & { body?: object }, usedBy?: string) => ({
    kind,
    id: row.id,
    name: row.name,
    resourceGroup: row.id.split('/')[4],
    region: row.location,
    tags: row.tags,
    provisioningState: row.provisioning,
    usedBy,
    reservedFor: undefined as string | undefined,
    /** As it was last put. */
    body: row.body,
  });
  return [
    ...cloud.vms.all().map((vm) => entry('virtualMachine', vm)),
    ...cloud.nics
      .all()
      .map((nic) => ({ ...entry('networkInterface', nic, nic.vm), reservedFor: reservedFor(cloud, nic) })),
    ...cloud.publicIps
      .all()
      .map((ip) => entry('publicIPAddress', ip, ip.usedBy ?? gatewayOf(cloud, ip.id)?.id)),
    ...cloud.disks.all().map((disk) => entry('disk', disk, disk.vm)),
    ...cloud.availabilitySets.all().map((set) => entry('availabilitySet', set, membersOf(cloud, set)[0]?.id)),
    ...cloud.groups.all().map((group) => entry('resourceGroup', group)),
    ...cloud.networks.all().map((network) => entry('virtualNetwork', network)),
    ...cloud.subnets.all().map((subnet) => entry('subnet', subnet, nicIn(cloud, subnet.id))),
    ...cloud.securityGroups.all().map((one) => entry('networkSecurityGroup', one, userOf(cloud, one.id))),
    ...cloud.natGateways.all().map((one) => entry('natGateway', one, userOf(cloud, one.id))),
  ];
}

export function balancerTruth({ nics }: AzureCloud, { pools, natRules, ...balancer }: LoadBalancer) {
  const parts = (folder: string, names: string[]) =>
    names.map((name) => ({ name, members: usersOf(nics.all(), `${balancer.id}/${folder}/${name}`) }));
  return {
    cloud: 'azure',
    ...balancer,
    pools: parts('backendAddressPools', pools),
    natRules: parts('inboundNatRules', natRules),
  };
}
