import type { AwsCloud } from './model/cloud.js';
import type { Resource, Shelf } from './model/shelf.js';
import { type Tags, tagsAsMap, tagValue } from './model/tags.js';

/** One network resource, without lag. An attachment, a route or a rule is one of its own. */
export interface AwsResource {
  kind: string;
  id: string;
  region: string;
  name: string;
  state: string;
  /** Made through the cloud's API, and not seeded or supplied by autoProvision. */
  created: boolean;
  tags: Record<string, string>;
  /** The fields of its kind. */
  details: Record<string, unknown>;
}

type Row = { id: string; region: string; tags?: Tags; name?: string; state?: string };
type Part = [kind: string, id: string, details: object];

function withParts(kind: string, row: Row, created: boolean, parts: Part[] = []): AwsResource[] {
  const { id, region, tags = [], name = tagValue(tags, 'Name') ?? '', state = 'available', ...details } = row;
  return [
    { kind, id, region, name, state, created, tags: tagsAsMap(tags), details },
    ...parts.map(([kind, partId, details]) => ({
      ...{ kind, id: `${id}/${partId}`, region, name, state: 'available', created: true, tags: {} },
      details: { ...details },
    })),
  ];
}

function onShelf<T extends Resource>(kind: string, shelf: Shelf<T>, partsOf?: (row: T) => Part[]) {
  return shelf.everywhere().flatMap((row) => withParts(kind, row, shelf.isCreated(row), partsOf?.(row)));
}

export function networkTruth(cloud: AwsCloud): AwsResource[] {
  const { network, gateways, natGateways, routeTables, loadBalancers, balancing, hostedZones } = cloud;
  const { balancers, groups } = loadBalancers;
  cloud.tidy();
  return [
    ...onShelf('Vpc', network.vpcs),
    ...onShelf('Subnet', network.subnets),
    ...onShelf('SecurityGroup', network.groups, ({ ingress = [] }) =>
      ingress.map((rule) => ['SecurityGroupRule', Object.values(rule).join('/'), rule]),
    ),
    ...onShelf('InternetGateway', gateways.internet, ({ vpcId }) =>
      vpcId ? [['GatewayAttachment', vpcId, { vpcId }]] : [],
    ),
    ...onShelf('ElasticIp', gateways.addresses),
    ...onShelf('NatGateway', natGateways.shelf).map((nat) => ({
      ...nat,
      details: { ...nat.details, answersLeft: natGateways.scriptOf(nat.id) },
    })),
    ...onShelf('RouteTable', routeTables.shelf, ({ routes, associations }) => [
      ...routes.map((route): Part => ['Route', route.destination, route]),
      ...associations.map((association): Part => ['RouteTableAssociation', association.id, association]),
    ]),
    ...balancers.all().flatMap((balancer) =>
      withParts(
        'LoadBalancer',
        { ...balancer, id: balancer.arn, state: balancing.stateOf(balancer) },
        balancers.originOf(balancer.arn) === 'created',
        balancer.listeners?.map((listener) => ['Listener', String(listener.port), listener]),
      ),
    ),
    ...groups
      .all()
      .flatMap((group) =>
        withParts('TargetGroup', { ...group, id: group.arn }, groups.originOf(group.arn) === 'created'),
      ),
    ...hostedZones.rows.all().flatMap((zone) =>
      withParts(
        'HostedZone',
        zone,
        true,
        zone.records.map((record) => ['DnsRecord', `${record.name}/${record.type}`, record]),
      ),
    ),
  ];
}
