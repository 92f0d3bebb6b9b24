import { z } from 'zod';
import type { Listener } from '../../model/load-balancers.js';
import { checkTags } from '../../model/tags.js';
import { type Action, integer, list } from '../action.js';
import { balancerXml, targetGroupXml } from '../elb.js';
import { tagParam } from '../run-instances.js';
import type { XmlFields } from '../xml.js';
import { action, command, text } from './params.js';

const port = integer(1, 65_535);
const subnets = list(text, 1);
const tags = list(tagParam).transform((given) => {
  checkTags(given);
  return given;
});

const listenerXml = (LoadBalancerArn: string, { arn, port, groupArn }: Listener): XmlFields => ({
  ListenerArn: arn,
  LoadBalancerArn,
  Port: port,
  Protocol: 'TCP',
  DefaultActions: [{ Type: 'forward', TargetGroupArn: groupArn }],
});

export const balancingActions: Record<string, Action> = {
  CreateLoadBalancer: action(
    { Name: text, Type: z.literal('network'), Scheme: z.literal('internal'), Subnets: subnets, Tags: tags },
    ({ Name: name, Subnets, Tags }, { cloud, region }, faults) => ({
      LoadBalancers: [
        balancerXml(cloud, cloud.balancing.createBalancer({ region, name, tags: Tags }, Subnets, faults)),
      ],
    }),
  ),
  DeleteLoadBalancer: command({ LoadBalancerArn: text }, (input, { cloud, region }) =>
    cloud.balancing.deleteBalancer(region, input.LoadBalancerArn),
  ),
  SetSubnets: action({ LoadBalancerArn: text, Subnets: subnets }, (input, { cloud, region }) => {
    const balancer = cloud.balancing.setSubnets(region, input.LoadBalancerArn, input.Subnets);
    return { AvailabilityZones: balancerXml(cloud, balancer).AvailabilityZones };
  }),

  CreateTargetGroup: action(
    {
      Name: text,
      VpcId: text,
      Port: port,
      TargetType: z.enum(['instance', 'ip']).default('instance'),
      Tags: tags,
    },
    ({ Name: name, VpcId: vpcId, Port, TargetType: targetType, Tags }, { cloud, region }) => {
      const group = cloud.balancing.createGroup({ region, name, vpcId, port: Port, targetType, tags: Tags });
      return { TargetGroups: [targetGroupXml(group)] };
    },
  ),
  DeleteTargetGroup: command({ TargetGroupArn: text }, (input, { cloud, region }) =>
    cloud.balancing.deleteGroup(region, input.TargetGroupArn),
  ),

  CreateListener: action(
    {
      LoadBalancerArn: text,
      Port: port,
      DefaultActions: z.tuple([z.object({ Type: z.literal('forward'), TargetGroupArn: text })]),
      Tags: tags,
    },
    ({ LoadBalancerArn, Port, DefaultActions: [{ TargetGroupArn }] }, { cloud, region }) => {
      const wanted = { port: Port, groupArn: TargetGroupArn };
      const listener = cloud.balancing.createListener(region, LoadBalancerArn, wanted);
      return { Listeners: [listenerXml(LoadBalancerArn, listener)] };
    },
  ),
  DescribeListeners: action({ LoadBalancerArn: text }, ({ LoadBalancerArn }, { cloud, region }) => {
    const { listeners = [] } = cloud.loadBalancers.byArn(region, LoadBalancerArn);
    return { Listeners: listeners.map((listener) => listenerXml(LoadBalancerArn, listener)) };
  }),
  DeleteListener: command({ ListenerArn: text }, (input, { cloud, region }) =>
    cloud.balancing.deleteListener(region, input.ListenerArn),
  ),

  DescribeTags: action({ ResourceArns: list(text, 1, 20) }, ({ ResourceArns }, { cloud, region }) => ({
    TagDescriptions: ResourceArns.map((ResourceArn) => {
      const { tags = [] } = ResourceArn.includes(':targetgroup/')
        ? cloud.loadBalancers.group(region, ResourceArn, 'seen')
        : cloud.loadBalancers.byArn(region, ResourceArn);
      return { ResourceArn, Tags: tags.map(({ key, value }) => ({ Key: key, Value: value })) };
    }),
  })),
};
