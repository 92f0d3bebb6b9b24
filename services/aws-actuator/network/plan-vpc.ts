import type { PlannedResource } from '../../../libs/gen/drover/v1/network_actuator.js';
import {
  ingressRule,
  type Layout,
  planned,
  privateSubnetKey,
  SECURITY_GROUP,
  VPC,
  VPC_DNS,
} from './planned.js';
import { subnetRanges } from './ranges.js';

const GATEWAY = 'internet-gateway';
const ATTACHMENT = 'gateway-attachment';
const PUBLIC_TABLE = 'public-route-table';
const ANYWHERE = '0.0.0.0/0';

/** What every Network has. A resource comes after those that it depends on. */
export function planVpc(layout: Layout): PlannedResource[] {
  const { clusterId: id, cidr, tags } = layout;
  return [
    planned(VPC, `${id}-vpc`, [], { kind: 'Vpc', cidr, tags: tags(`${id}-vpc`) }),
    planned(VPC_DNS, `${id}-vpc`, [VPC], { kind: 'VpcDnsHostnames', vpc: VPC }),
    planned(GATEWAY, `${id}-igw`, [], { kind: 'InternetGateway', tags: tags(`${id}-igw`) }),
    planned(ATTACHMENT, `${id}-igw`, [VPC, GATEWAY], {
      kind: 'GatewayAttachment',
      vpc: VPC,
      gateway: GATEWAY,
    }),
    routeTable(layout, PUBLIC_TABLE, `${id}-public`),
    planned('public-route', `${id}-public`, [PUBLIC_TABLE, ATTACHMENT], {
      kind: 'Route',
      table: PUBLIC_TABLE,
      destination: ANYWHERE,
      via: 'GatewayId',
      gateway: GATEWAY,
    }),
    ...planSecurityGroup(layout),
    ...layout.zones.flatMap((zone, index) => planZone(layout, zone, index)),
  ];
}

function planSecurityGroup(layout: Layout): PlannedResource[] {
  const { clusterId, cidr, tags } = layout;
  const name = `${clusterId}-worker-sg`;
  const fromVpc = (label: string, protocol: string, from: number, to = from) =>
    ingressRule(layout, label, { protocol, ports: [from, to], cidr });
  return [
    planned(SECURITY_GROUP, name, [VPC], {
      kind: 'SecurityGroup',
      vpc: VPC,
      description: `Nodes of ${clusterId}`,
      tags: tags(name),
    }),
    ingressRule(layout, 'nodes', { protocol: '-1' }),
    fromVpc('icmp', 'icmp', -1),
    fromVpc('ssh', 'tcp', 22),
    fromVpc('kubelet', 'tcp', 10_250),
    fromVpc('geneve', 'udp', 6081),
    fromVpc('node-ports', 'tcp', 30_000, 32_767),
  ];
}

function planZone(layout: Layout, zone: string, index: number): PlannedResource[] {
  const { clusterId: id, tags } = layout;
  const ranges = subnetRanges(layout.cidr, index);
  const [publicSubnet, privateSubnet] = [`public-subnet/${zone}`, privateSubnetKey(zone)];
  const [address, nat, table] = [`elastic-ip/${zone}`, `nat-gateway/${zone}`, `private-route-table/${zone}`];
  const nameOf = (part: string) => `${id}-${part}-${zone}`;

  const subnet = (key: string, side: 'public' | 'private', role: string) =>
    planned(key, nameOf(side), [VPC], {
      kind: 'Subnet',
      vpc: VPC,
      zone,
      cidr: ranges[side],
      tags: tags(nameOf(side), [`kubernetes.io/role/${role}`, '1']),
    });
  const association = (side: string, table: string, subnet: string) =>
    planned(`${side}-association/${zone}`, nameOf(side), [table, subnet], {
      kind: 'RouteTableAssociation',
      table,
      subnet,
    });
  return [
    subnet(publicSubnet, 'public', 'elb'),
    subnet(privateSubnet, 'private', 'internal-elb'),
    association('public', PUBLIC_TABLE, publicSubnet),
    planned(address, nameOf('eip'), [], { kind: 'ElasticIp', tags: tags(nameOf('eip')) }),
    planned(nat, nameOf('nat'), [publicSubnet, address, ATTACHMENT], {
      kind: 'NatGateway',
      subnet: publicSubnet,
      address,
      tags: tags(nameOf('nat')),
    }),
    routeTable(layout, table, nameOf('private')),
    planned(`private-route/${zone}`, nameOf('private'), [table, nat], {
      kind: 'Route',
      table,
      destination: ANYWHERE,
      via: 'NatGatewayId',
      gateway: nat,
    }),
    association('private', table, privateSubnet),
  ];
}

function routeTable({ tags }: Layout, key: string, name: string): PlannedResource {
  return planned(key, name, [VPC], { kind: 'RouteTable', vpc: VPC, tags: tags(name) });
}
