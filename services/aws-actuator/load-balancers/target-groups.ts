import { isIP } from 'node:net';
import {
  DescribeLoadBalancersCommand,
  DescribeTargetGroupsCommand,
  DescribeTargetHealthCommand,
  type ElasticLoadBalancingV2Client,
  type TargetDescription,
} from '@aws-sdk/client-elastic-load-balancing-v2';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import type { Address } from '../../../libs/gen/drover/v1/cloud.js';
import type { AwsProviderSpec } from '../../../libs/providers/aws/provider-spec.js';
import type { TargetGroup } from '../account/looked-up.js';
import type { Member } from '../sdk/isolate.js';
import { lookUp, readAll } from '../sdk/look-up.js';

export type LoadBalancers = NonNullable<AwsProviderSpec['loadBalancers']>;

export interface Backend extends Member {
  addresses: Address[];
}

export function namesOf(loadBalancers: LoadBalancers, wanted: 'classic' | 'network'): string[] {
  return [...new Set(loadBalancers.filter(({ type }) => type === wanted).map(({ name }) => name))];
}

/** One balancer at a time, since one unknown name fails a call for several. */
export async function readTargetGroups(
  elbv2: ElasticLoadBalancingV2Client,
  name: string,
  failureReason: string,
): Promise<TargetGroup[]> {
  const [{ LoadBalancerArn }] = await lookUp({
    failureReason,
    send: (Marker) => elbv2.send(new DescribeLoadBalancersCommand({ Names: [name], Marker })),
    // Asked with no ARN, the next call would give every target group of the account.
    itemsOf: (page) => page.LoadBalancers?.filter((balancer) => balancer.LoadBalancerArn),
    missing: { code: 'LoadBalancerNotFound', message: `there is no network load balancer ${name}` },
  });
  const groups = await readAll({
    failureReason,
    send: (Marker) => elbv2.send(new DescribeTargetGroupsCommand({ LoadBalancerArn, Marker })),
    itemsOf: (page) => page.TargetGroups,
  });
  return groups.flatMap(
    ({ TargetGroupArn: arn = '', VpcId: vpcId, TargetType, IpAddressType }): TargetGroup[] => {
      if (TargetType === 'instance') return [{ arn, vpcId, holds: 'instances' }];
      return TargetType === 'ip' ? [{ arn, vpcId, holds: IpAddressType === 'ipv6' ? 6 : 4 }] : [];
    },
  );
}

/** A draining target is on its way out, and does not count. */
export async function readTargets(
  elbv2: ElasticLoadBalancingV2Client,
  { arn }: TargetGroup,
  failureReason: string,
): Promise<TargetDescription[]> {
  const { TargetHealthDescriptions = [] } = await inStep({ failureReason }, () =>
    elbv2.send(new DescribeTargetHealthCommand({ TargetGroupArn: arn })),
  );
  return TargetHealthDescriptions.flatMap(({ Target, TargetHealth }) =>
    Target && TargetHealth?.State !== 'draining' ? Target : [],
  );
}

/** The backends that have a name in this group, with that name. The primary address comes first. */
export function asTargets(backends: Backend[], { holds }: TargetGroup): (Backend & { targetId: string })[] {
  return backends.flatMap((backend) => {
    const primary = backend.addresses.find(
      ({ type, address }) => type === 'InternalIP' && isIP(address) === holds,
    );
    const targetId = holds === 'instances' ? backend.id : primary?.address;
    return targetId ? { ...backend, targetId } : [];
  });
}
