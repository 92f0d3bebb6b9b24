import { AwsError, invalidValue } from '../errors.js';
import type { IngressRule, SecurityGroup } from '../network.js';
import { checkQuota } from './checks.js';
import type { NetworkParts } from './parts.js';
import { standingInstances } from './vpcs.js';

const sameAs = (one: IngressRule) => (other: IngressRule) =>
  (['protocol', 'fromPort', 'toPort', 'source'] as const).every((field) => one[field] === other[field]);

export function createGroup({ network }: NetworkParts, wanted: Omit<SecurityGroup, 'id'>): SecurityGroup {
  const { region, vpcId, name } = wanted;
  network.vpcs.require(region, vpcId);
  if (name === 'default' || name.startsWith('sg-')) {
    throw invalidValue(`Value (${name}) for parameter GroupName is invalid. The name is reserved.`);
  }
  if (network.groups.all(region).some((group) => group.vpcId === vpcId && group.name === name)) {
    const message = `The security group '${name}' already exists for VPC '${vpcId}'`;
    throw new AwsError('InvalidGroup.Duplicate', message);
  }
  return network.groups.write({ ...wanted, id: network.groups.newId() });
}

export function deleteGroup(cloud: NetworkParts, region: string, id: string): void {
  const { groups } = cloud.network;
  const group = groups.require(region, id);
  if (group.name === 'default') {
    throw new AwsError(
      'CannotDelete',
      `the specified group: "${id}" name: "default" cannot be deleted by a user`,
    );
  }
  const used =
    standingInstances(cloud, region).some(({ reservation }) =>
      reservation.groups.some((one) => one.id === id),
    ) ||
    groups.all(region).some((other) => other.id !== id && other.ingress?.some(({ source }) => source === id));
  if (used) throw new AwsError('DependencyViolation', `resource ${id} has a dependent object`);
  groups.remove(group);
}

export function authorize(
  { network, world }: NetworkParts,
  region: string,
  id: string,
  rules: IngressRule[],
): void {
  const group = network.groups.require(region, id);
  const ingress = [...(group.ingress ?? [])];
  for (const rule of rules) {
    if (rule.source.startsWith('sg-')) network.groups.require(region, rule.source);
    if (ingress.some(sameAs(rule))) {
      const message = `the specified rule "peer: ${rule.source}, ${rule.protocol}, ALLOW" already exists`;
      throw new AwsError('InvalidPermission.Duplicate', message);
    }
    const code = 'RulesPerSecurityGroupLimitExceeded';
    checkQuota(ingress.length, world.config.groupRuleQuota, code, 'rules per security group');
    ingress.push(rule);
  }
  network.groups.write({ ...group, ingress });
}

export function revoke({ network }: NetworkParts, region: string, id: string, rules: IngressRule[]): void {
  const group = network.groups.require(region, id);
  const { ingress = [] } = group;
  if (!rules.every((rule) => ingress.some(sameAs(rule)))) {
    throw new AwsError(
      'InvalidPermission.NotFound',
      'The specified rule does not exist in this security group.',
    );
  }
  network.groups.write({ ...group, ingress: ingress.filter((rule) => !rules.some(sameAs(rule))) });
}
