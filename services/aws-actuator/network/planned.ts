import type { PlannedResource } from '../../../libs/gen/drover/v1/network_actuator.js';
import type { Kind, ResourceRequest, TagList } from './request.js';

/** What all parts of a plan are made from. */
export interface Layout {
  clusterId: string;
  uid: string;
  cidr: string;
  region: string;
  zones: string[];
  /** The tags that every resource gets, with this name. */
  tags(name: string, ...more: TagList): TagList;
}

export const VPC = 'vpc';
export const VPC_DNS = 'vpc-dns-hostnames';
export const SECURITY_GROUP = 'security-group';
export const privateSubnetKey = (zone: string) => `private-subnet/${zone}`;

/** These take no client token, and a second one collides with nothing. */
const MAY_DUPLICATE = new Set<Kind>(['Vpc', 'InternetGateway', 'ElasticIp']);

export function planned(
  key: string,
  name: string,
  dependsOn: string[],
  request: ResourceRequest,
): PlannedResource {
  const { kind } = request;
  const requestJson = JSON.stringify(request);
  return { key, kind, name, dependsOn, requestJson, mayDuplicate: MAY_DUPLICATE.has(kind) };
}

export function ingressRule(
  { clusterId, tags }: Layout,
  label: string,
  rule: { protocol: string; ports?: [number, number]; cidr?: string },
): PlannedResource {
  const name = `${clusterId}-worker-sg-${label}`;
  return planned(`security-group-rule/${label}`, name, [SECURITY_GROUP], {
    kind: 'SecurityGroupRule',
    group: SECURITY_GROUP,
    ...rule,
    tags: tags(name),
  });
}
