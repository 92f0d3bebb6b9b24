import type { LoadBalancer } from '@azure/arm-network';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { allFinished } from '../../../libs/cloud-call/failure.js';
import { invalidSpec } from '../../../libs/cloud-call/inputs.js';
import type { AzureProviderSpec } from '../../../libs/providers/azure/provider-spec.js';
import type { Arm } from '../account/accounts.js';
import type { Network } from '../account/subscription.js';
import { REASONS } from '../reasons.js';
import { ifFound } from '../sdk/calls.js';

export interface Groups {
  group: string;
  networkGroup: string;
}

export function lookUpNetwork(
  arm: Arm,
  spec: AzureProviderSpec,
  { group, networkGroup }: Groups,
): Promise<Network> {
  const { vnet = '', subnet = '', securityGroup, publicLoadBalancer, internalLoadBalancer } = spec;
  const applicationGroups = (spec.applicationSecurityGroups ?? []).filter(Boolean);
  const names = [
    group,
    networkGroup,
    vnet,
    subnet,
    securityGroup,
    publicLoadBalancer,
    internalLoadBalancer,
    ...applicationGroups,
  ];
  checkSegments(names);

  const { network } = arm;
  const balancer = (name?: string) => (name ? ifFound(network.loadBalancers.get(group, name)) : undefined);
  return arm.networks.get(JSON.stringify(names), () =>
    inStep({ failureReason: REASONS.createNic }, async () => {
      const [net, security, outer, inner, ...applications] = await allFinished([
        ifFound(network.subnets.get(networkGroup, vnet, subnet)),
        securityGroup ? ifFound(network.networkSecurityGroups.get(group, securityGroup)) : undefined,
        balancer(publicLoadBalancer),
        balancer(internalLoadBalancer),
        ...applicationGroups.map((name) => ifFound(network.applicationSecurityGroups.get(group, name))),
      ]);
      return {
        subnet: net?.id ?? '',
        dualStack: [net?.addressPrefix, ...(net?.addressPrefixes ?? [])].some((prefix) =>
          prefix?.includes(':'),
        ),
        securityGroup: security?.id,
        applicationSecurityGroups: idsOf(applications),
        pools: [...new Set([outer, inner].flatMap(poolsOf))],
        natRules: idsOf(outer?.inboundNatRules),
      };
    }),
  );
}

/** Each becomes one segment of a URL. */
export function checkSegments(names: (string | undefined)[]): void {
  const bad = names.find((name) => name && /[/\\]|^\.+$/.test(name));
  if (bad) throw invalidSpec(`"${bad}" is not the name of an Azure resource or group`);
}

const poolsOf = (balancer: LoadBalancer | undefined) => idsOf(balancer?.backendAddressPools);

function idsOf(resources: ({ id?: string } | undefined)[] = []): string[] {
  return resources.flatMap((resource) => resource?.id ?? []);
}
