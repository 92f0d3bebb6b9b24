import { required } from '../../../libs/util/errors.js';
import type { NodeFacts, VmSource } from '../kubelet/vm.js';
import { internalDomainOf, publicDnsNameOf } from './model/addresses.js';
import type { AwsCloud } from './model/cloud.js';
import { type InstanceView, privateDnsNameOf, publicIpInUse } from './model/instance.js';
import { isEnding, reasonOf, TERMINATION } from './model/lifecycle.js';

export function awsVms(cloud: AwsCloud): VmSource {
  const { instances } = cloud;
  return {
    vms: () =>
      instances
        .all()
        .filter(({ status }) => !isEnding(status.state))
        .map(({ instance, reservation, status }) => ({
          id: instance.id,
          imageId: reservation.imageId,
          runningSince: status.state === 'running' ? status.since : undefined,
        })),
    nodeFacts: (id) => nodeFacts(cloud, required(instances.get(id), `the instance ${id}`)),
    warn: (id) => instances.update(id, () => ({ interruptedAt: cloud.world.clock.now() })),
    reclaim: (id) => instances.steer(id, TERMINATION, reasonOf('Server.SpotInstanceTermination')),
  };
}

function nodeFacts(cloud: AwsCloud, view: InstanceView): NodeFacts {
  const { instance, reservation } = view;
  const { region, zone, instanceType } = reservation;
  const type = required(cloud.catalog.typeOf(instanceType), `the instance type ${instanceType}`);
  const name = hostnameOf(cloud, view);
  const publicIp = publicIpInUse(view);
  const typed = (kind: string, values: (string | undefined)[]) =>
    [...new Set(values)].flatMap((address) => (address ? { type: kind, address } : []));
  return {
    name,
    providerId: `aws:///${zone}/${instance.id}`,
    addresses: [
      ...typed('InternalIP', [instance.privateIp, ...instance.ipv6]),
      ...typed('ExternalIP', [publicIp]),
      ...typed('InternalDNS', [privateDnsNameOf(view), name]),
      ...typed('Hostname', [name]),
      ...typed('ExternalDNS', [publicIp && publicDnsNameOf(region, publicIp)]),
    ],
    region,
    zone,
    instanceType,
    architecture: type.architecture === 'arm64' ? 'arm64' : 'amd64',
    labels: { 'topology.ebs.csi.aws.com/zone': zone },
    cpus: type.vCpus,
    memoryMib: type.memoryMib,
    gpus: type.gpu?.count ?? 0,
    gpuResource: type.gpu?.maker === 'AMD' ? 'amd.com/gpu' : undefined,
  };
}

/** The VM takes its domain from DHCP, while EC2's private DNS name always has the region's. */
function hostnameOf({ network }: AwsCloud, view: InstanceView): string {
  const { region, vpcId } = view.reservation;
  const options = network.dhcpOptions.get(region, network.vpcs.get(region, vpcId)?.dhcpOptionsId ?? '');
  const domain = options?.domainName?.trim().split(/\s+/)[0] || internalDomainOf(region);
  const [host] = privateDnsNameOf(view).split('.');
  return `${host}.${domain}`.toLowerCase();
}
