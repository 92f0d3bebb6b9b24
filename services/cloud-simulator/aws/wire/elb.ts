import { z } from 'zod';
import type { AwsCloud } from '../model/cloud.js';
import { AwsError } from '../model/errors.js';
import type { LoadBalancer, TargetGroup } from '../model/load-balancers.js';
import { defaultVpcId } from '../model/network.js';
import { pageOf } from '../model/paging.js';
import { type Action, type ActionContext, integer, list, readParams } from './action.js';
import type { XmlFields } from './xml.js';

const text = z.string();
const paging = { Marker: text.optional(), PageSize: integer(1, 400).default(400) };
const target = z
  .object({ Id: text, Port: integer(1, 65_535).optional() })
  .transform(({ Id, Port }) => ({ id: Id, port: Port }));

const classicSchema = z.object({
  LoadBalancerName: text,
  Instances: list(z.object({ InstanceId: text }), 1),
});
const balancersSchema = z.object({
  ...paging,
  Names: list(text, 0, 20),
  LoadBalancerArns: list(text, 0, 20),
});
const groupsSchema = z.object({
  ...paging,
  LoadBalancerArn: text.optional(),
  TargetGroupArns: list(text, 0, 20),
  Names: list(text, 0, 20),
});
const healthSchema = z.object({ TargetGroupArn: text, Targets: list(target) });
const targetsSchema = z.object({ TargetGroupArn: text, Targets: list(target, 1) });

export const elbActions: Record<string, Action> = {
  DescribeLoadBalancers: {
    empty: { LoadBalancerDescriptions: [] },
    run: (context) => {
      const { LoadBalancerNames } = readParams(
        z.object({ LoadBalancerNames: list(z.string(), 1, 20) }),
        context,
      );
      const found = LoadBalancerNames.map((name) =>
        context.cloud.loadBalancers.named(context.region, name, 'classic'),
      );
      return { LoadBalancerDescriptions: found.map(({ name }) => ({ LoadBalancerName: name })) };
    },
  },
  RegisterInstancesWithLoadBalancer: {
    empty: { Instances: [] },
    run: (context) => {
      const { LoadBalancerName, Instances } = readParams(classicSchema, context);
      const ids = Instances.map(({ InstanceId }) => InstanceId);
      const registered = context.cloud.loadBalancers.registerClassic(context.region, LoadBalancerName, ids);
      return { Instances: registered.map((InstanceId) => ({ InstanceId })) };
    },
  },
};

export const elbv2Actions: Record<string, Action> = {
  DescribeLoadBalancers: {
    empty: { LoadBalancers: [] },
    run: (context) => {
      const { cloud, region } = context;
      const { Names, LoadBalancerArns, Marker, PageSize } = readParams(balancersSchema, context);
      const named = [
        ...Names.map((name) => cloud.loadBalancers.named(region, name, 'network')),
        ...LoadBalancerArns.map((arn) => cloud.loadBalancers.byArn(region, arn)),
      ];
      if (named.length > 0)
        return { LoadBalancers: [...new Set(named)].map((one) => balancerXml(cloud, one)) };
      const all = cloud.loadBalancers.balancers
        .allSeen()
        .filter((one) => one.region === region && one.type === 'network');
      const { items, nextToken } = pageOf(cloud.world, all, { nextToken: Marker, maxResults: PageSize });
      return { LoadBalancers: items.map((one) => balancerXml(cloud, one)), NextMarker: nextToken };
    },
  },
  DescribeTargetGroups: {
    empty: { TargetGroups: [] },
    run: (context) => {
      const input = readParams(groupsSchema, context);
      const request = { nextToken: input.Marker, maxResults: input.PageSize };
      const { items, nextToken } = pageOf(context.cloud.world, findGroups(context, input), request);
      return { TargetGroups: items.map(targetGroupXml), NextMarker: nextToken };
    },
  },
  DescribeTargetHealth: {
    empty: { TargetHealthDescriptions: [] },
    run: (context) => {
      const { loadBalancers } = context.cloud;
      const { TargetGroupArn, Targets } = readParams(healthSchema, context);
      const health = loadBalancers.health(loadBalancers.group(context.region, TargetGroupArn), Targets);
      return {
        TargetHealthDescriptions: health.map(({ id, port, state, reason }) => ({
          Target: { Id: id, Port: port },
          TargetHealth: { State: state, Reason: reason },
        })),
      };
    },
  },
  RegisterTargets: changeTargets('register'),
  DeregisterTargets: changeTargets('deregister'),
};

function changeTargets(change: 'register' | 'deregister'): Action {
  return {
    run: (context) => {
      const { loadBalancers } = context.cloud;
      const { TargetGroupArn, Targets } = readParams(targetsSchema, context);
      loadBalancers[change](loadBalancers.group(context.region, TargetGroupArn), Targets);
      return {};
    },
  };
}

function findGroups({ cloud, region }: ActionContext, input: z.output<typeof groupsSchema>): TargetGroup[] {
  const { loadBalancers } = cloud;
  if (input.LoadBalancerArn)
    return loadBalancers.groupsOf(loadBalancers.byArn(region, input.LoadBalancerArn));
  if (input.TargetGroupArns.length > 0)
    return input.TargetGroupArns.map((arn) => loadBalancers.group(region, arn, 'seen'));
  const all = loadBalancers.groupsIn(region);
  if (input.Names.some((name) => !all.some((group) => group.name === name))) {
    throw new AwsError('TargetGroupNotFound', 'One or more target groups not found');
  }
  return input.Names.length > 0 ? all.filter(({ name }) => input.Names.includes(name)) : all;
}

export function balancerXml({ balancing }: AwsCloud, balancer: LoadBalancer): XmlFields {
  const { arn, name, region, vpcId = defaultVpcId(region), subnets = [], failure } = balancer;
  const Code = balancing.stateOf(balancer);
  return {
    LoadBalancerArn: arn,
    LoadBalancerName: name,
    DNSName: `${name}-${arn.slice(-16)}.elb.${region}.invalid`,
    CanonicalHostedZoneId: 'Z0SIMULATEDELB',
    Type: 'network',
    Scheme: 'internal',
    State: { Code, Reason: Code === 'failed' ? failure : undefined },
    VpcId: vpcId,
    AvailabilityZones: subnets.map(({ id, zone }) => ({ SubnetId: id, ZoneName: zone })),
  };
}

export const targetGroupXml = (group: TargetGroup): XmlFields => ({
  TargetGroupArn: group.arn,
  TargetGroupName: group.name,
  TargetType: group.targetType,
  Protocol: 'TCP',
  Port: group.port,
  VpcId: group.vpcId ?? defaultVpcId(group.region),
  LoadBalancerArns: group.balancerArn ? [group.balancerArn] : [],
});
