import { isSubnetCidr } from '../../core/addresses.js';
import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';
import { internalDomainOf, subnetBlock } from './addresses.js';
import { ACCOUNT_ID, stableId } from './ids.js';
import { type Resource, Shelf, type Wish } from './shelf.js';
import { tagValue } from './tags.js';
import { isZoneOf, Zones, zoneIdOf, zoneWithin } from './zones.js';

export interface Vpc extends Resource {
  cidr: string;
  dhcpOptionsId: string;
  enableDnsHostnames?: boolean;
  enableDnsSupport?: boolean;
}

export interface DhcpOptions extends Resource {
  /** Several are separated by spaces. */
  domainName?: string;
}

export interface Subnet extends Resource {
  vpcId: string;
  zone: string;
  cidr: string;
  mapPublicIpOnLaunch: boolean;
}

export interface SecurityGroup extends Resource {
  vpcId: string;
  name: string;
  description: string;
  ingress?: IngressRule[];
}

export interface IngressRule {
  protocol: string;
  fromPort?: number;
  toPort?: number;
  /** A range or a group's id. */
  source: string;
}

export const defaultVpcId = (region: string): string => stableId('vpc', region);

export class Network {
  readonly zones: Zones;
  readonly vpcs: Shelf<Vpc>;
  readonly dhcpOptions: Shelf<DhcpOptions>;
  readonly subnets: Shelf<Subnet>;
  readonly groups: Shelf<SecurityGroup>;
  readonly #world: World;
  /** Every VPC that CreateVpc has made. */
  readonly #built: Table<{ region: string; id: string; cluster?: string }>;

  constructor(world: World) {
    this.#world = world;
    this.#built = world.store.table('aws/built-vpc');
    const mayInvent = ({ region, tags, vpcId }: Resource & { vpcId?: string }) =>
      !tags.some(({ key }) => key.startsWith('drover.dev/')) &&
      this.mayInvent(region, tagValue(tags, 'Name') ?? '', vpcId);
    this.zones = new Zones(world);
    this.dhcpOptions = new Shelf<DhcpOptions>(world, {
      prefix: 'dopt',
      idFilter: 'dhcp-options-id',
      fields: {
        key: () => 'domain-name',
        value: (options) => options.domainName,
        'owner-id': () => ACCOUNT_ID,
      },
    });
    this.vpcs = new Shelf<Vpc>(world, {
      prefix: 'vpc',
      idFilter: 'vpc-id',
      fields: {
        cidr: (vpc) => vpc.cidr,
        'dhcp-options-id': (vpc) => vpc.dhcpOptionsId,
        'is-default': (vpc) => vpc.id === defaultVpcId(vpc.region),
        'owner-id': () => ACCOUNT_ID,
        state: () => 'available',
      },
      invent: (region, { id = defaultVpcId(region), tags }) => ({ ...vpcOf(region, id), tags }),
      mayInvent,
      onAdd: ({ region, dhcpOptionsId: id }) => {
        if (this.dhcpOptions.get(region, id)) return;
        this.dhcpOptions.put({ id, region, tags: [], domainName: internalDomainOf(region) });
      },
    });
    this.subnets = new Shelf<Subnet>(world, {
      prefix: 'subnet',
      idFilter: 'subnet-id',
      fields: {
        'availability-zone': (subnet) => subnet.zone,
        availabilityZone: (subnet) => subnet.zone,
        'availability-zone-id': ({ zone, region }) => zoneIdOf({ name: zone, region }),
        cidr: (subnet) => subnet.cidr,
        'cidr-block': (subnet) => subnet.cidr,
        'default-for-az': isDefaultSubnet,
        'map-public-ip-on-launch': (subnet) => subnet.mapPublicIpOnLaunch,
        'owner-id': () => ACCOUNT_ID,
        state: () => 'available',
        'vpc-id': (subnet) => subnet.vpcId,
      },
      invent: (region, wish) => this.#inventSubnet(region, wish),
      mayInvent,
      onAdd: ({ region, zone, vpcId }) => {
        this.zones.add(region, zone);
        this.ensureVpc(region, vpcId);
      },
    });
    this.groups = new Shelf<SecurityGroup>(world, {
      prefix: 'sg',
      idFilter: 'group-id',
      fields: {
        description: (group) => group.description,
        'group-name': (group) => group.name,
        'owner-id': () => ACCOUNT_ID,
        'vpc-id': (group) => group.vpcId,
      },
      invent: (region, { id, tags, field }) => {
        const [name, vpcId, description] = [field('group-name'), field('vpc-id'), field('description')];
        return groupOf(region, { id, tags, name, vpcId, description });
      },
      mayInvent,
      onAdd: ({ region, vpcId }) => this.ensureVpc(region, vpcId),
    });
  }

  noteBuilt({ region, id, tags }: Vpc): void {
    this.#built.set(id, { region, id, cluster: /^(.+)-vpc$/.exec(tagValue(tags, 'Name') ?? '')?.[1] });
  }

  /** A client that builds its own network must find in it, and under its names, only what it made. */
  mayInvent(region: string, name: string, vpcId?: string): boolean {
    const { autoProvision, autoProvisionNetwork } = this.#world.config;
    const built = [...this.#built.values()].filter((vpc) => vpc.region === region);
    const isTheirs = built.some(
      ({ id, cluster }) => id === vpcId || (cluster && name.startsWith(`${cluster}-`)),
    );
    return autoProvision && autoProvisionNetwork && !isTheirs;
  }

  ensureVpc(region: string, id = defaultVpcId(region)): Vpc {
    return this.vpcs.get(region, id) ?? this.vpcs.put(vpcOf(region, id));
  }

  defaultGroup(region: string, vpcId: string): SecurityGroup {
    const group = groupOf(region, { name: 'default', vpcId });
    return this.groups.get(region, group.id) ?? this.groups.put(group);
  }

  subnetOf(region: string, zone: string, given: Partial<Subnet>): Subnet {
    const { tags = [], vpcId = defaultVpcId(region), mapPublicIpOnLaunch = false } = given;
    const id = given.id ?? stableId('subnet', zone, vpcId, tags, given.cidr);
    const cidr =
      given.cidr ?? this.subnets.get(region, id)?.cidr ?? subnetBlock(this.subnets.all(region).length);
    return { id, region, zone, tags, vpcId, cidr, mapPublicIpOnLaunch };
  }

  #inventSubnet(region: string, { id, tags, field }: Wish): Subnet | undefined {
    const zone =
      field('availability-zone', 'availabilityZone') ??
      zoneWithin(region, tagValue(tags, 'Name') ?? '')?.name ??
      `${region}a`;
    const cidr = field('cidr-block', 'cidr');
    if (!isZoneOf(region, zone) || (cidr !== undefined && !isSubnetCidr(cidr))) return undefined;
    const mapPublicIpOnLaunch = field('map-public-ip-on-launch') === 'true';
    return this.subnetOf(region, zone, { id, tags, cidr, mapPublicIpOnLaunch, vpcId: field('vpc-id') });
  }
}

/** The zone's one subnet that has nothing particular about it. */
export const isDefaultSubnet = ({ id, region, zone }: Subnet): boolean =>
  id === stableId('subnet', zone, defaultVpcId(region), [], undefined);

export function groupOf(region: string, given: Partial<SecurityGroup>): SecurityGroup {
  const { tags = [], vpcId = defaultVpcId(region) } = given;
  const id = given.id ?? stableId('sg', region, vpcId, given.name, tags);
  const name = given.name ?? tagValue(tags, 'Name') ?? id;
  return { id, region, tags, vpcId, name, description: given.description ?? name };
}

export function vpcOf(region: string, id: string): Vpc {
  return { id, region, tags: [], cidr: '10.0.0.0/8', dhcpOptionsId: stableId('dopt', region, id) };
}
