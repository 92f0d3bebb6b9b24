import type { NetworkInterface, NetworkInterfaceIPConfiguration, PublicIPAddress } from '@azure/arm-network';
import { invalidSpec } from '../../../libs/cloud-call/inputs.js';
import type { AzureProviderSpec } from '../../../libs/providers/azure/provider-spec.js';
import type { Network } from '../account/subscription.js';
import { idOf } from '../ids.js';
import type { Order } from './frozen-request.js';
import { publicIpNameOf } from './names.js';

const references = (ids: string[]) => (ids.length > 0 ? ids.map((id) => ({ id })) : undefined);

export function nicTemplateOf(spec: AzureProviderSpec, network: Network): NetworkInterface {
  const configuration = (name: string, version: 'IPv4' | 'IPv6'): NetworkInterfaceIPConfiguration => ({
    name,
    primary: version === 'IPv4',
    privateIPAddressVersion: version,
    privateIPAllocationMethod: 'Dynamic',
    subnet: { id: network.subnet },
    loadBalancerBackendAddressPools: references(
      network.pools.filter((id) => id.endsWith('-v6') === (version === 'IPv6')),
    ),
  });
  const primary = {
    ...configuration('pipConfig', 'IPv4'),
    applicationSecurityGroups: references(network.applicationSecurityGroups),
    loadBalancerInboundNatRules: references(natRulesOf(spec, network.natRules)),
  };
  return {
    location: spec.location.toLowerCase(),
    enableAcceleratedNetworking: spec.acceleratedNetworking ?? false,
    networkSecurityGroup: network.securityGroup ? { id: network.securityGroup } : undefined,
    ipConfigurations: network.dualStack ? [primary, configuration('pipConfig-v6', 'IPv6')] : [primary],
  };
}

export function nicBodyOf(order: Order): NetworkInterface {
  const id = idOf(order, 'publicIp', publicIpNameOf(order.clusterId, order.name));
  const ipConfigurations = order.nic.ipConfigurations?.map((each) =>
    each.primary && order.publicIp ? { ...each, publicIPAddress: { id, deleteOption: 'Delete' } } : each,
  );
  return { ...order.nic, ipConfigurations, tags: order.tags };
}

export function publicIpBodyOf({ nic, tags, clusterId, name }: Order): PublicIPAddress {
  const domainNameLabel = publicIpNameOf(clusterId, name).toLowerCase().replace(/[._]/g, '-');
  return {
    location: nic.location,
    tags,
    sku: { name: 'Standard' },
    publicIPAddressVersion: 'IPv4',
    publicIPAllocationMethod: 'Static',
    dnsSettings: { domainNameLabel },
  };
}

export function natRulesOf<Rule>(
  { natRule, publicLoadBalancer }: AzureProviderSpec,
  natRules: Rule[],
): Rule[] {
  if (natRule === undefined || !publicLoadBalancer) return [];
  const rule = natRules[natRule];
  if (rule) return [rule];
  throw invalidSpec(
    `natRule: ${natRule} is out of range, since ${publicLoadBalancer} has ${natRules.length} inbound NAT rules`,
  );
}
