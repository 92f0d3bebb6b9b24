import { addressText } from '../../../../libs/resources/cidr.js';
import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';
import { AzureError } from './errors.js';
import { idOf, prefixOf, type Ref, same, TYPES } from './ids.js';

export const DEFAULT_LOCATION = 'eastus';

/** The version of an image that is known only as "latest". */
const SOME_VERSION = '1.0.0';

export const GROUP_NAME = /^[\p{L}\p{N}_().-]{1,90}(?<!\.)$/u;
/** What a client makes for itself when it builds a network. */
const BUILT = /^(.*?\/)providers\/microsoft\.network\/(?:virtualnetworks|networksecuritygroups)\//;

/** Of an image, by its id or URN. */
export const architectureOf = (image: string) => (/arm64|aarch64/i.test(image) ? 'Arm64' : 'x64');

export const groupNotFound = (name: string) =>
  new AzureError('ResourceGroupNotFound', `Resource group '${name}' could not be found.`);

interface Group {
  subscription: string;
  name: string;
  /** Of the first resource that was put into it, unless it was seeded with one. */
  location?: string;
}

export interface Subnet {
  id: string;
  name: string;
  cidr: string;
  ipv6Cidr?: string;
}

export interface LoadBalancer {
  id: string;
  name: string;
  internal: boolean;
  pools: string[];
  natRules: string[];
}

/** What exists before any VM: groups, networks, balancers, identities and images. Ids match in any case. */
export class Surroundings {
  readonly #world: World;
  readonly #groups: Table<Group>;
  readonly #subnets: Table<Subnet>;
  readonly #balancers: Table<LoadBalancer>;
  /** Things of which only the existence matters, by id or by an image's URN. */
  readonly #known: Table<string>;
  /** The groups in which no network is supplied. Once deleted, they are not supplied either. */
  readonly #exact: Table<true>;

  constructor(world: World) {
    this.#world = world;
    this.#groups = world.store.table('azure/group');
    this.#subnets = world.store.table('azure/subnet');
    this.#balancers = world.store.table('azure/load-balancer');
    this.#known = world.store.table('azure/known');
    this.#exact = world.store.table('azure/exact-group');
  }

  group(subscription: string, name: string): Group | undefined {
    return this.#groups.get(prefixOf({ subscription, group: name }));
  }

  addGroup(subscription: string, name: string, location?: string): Group {
    const existing = this.group(subscription, name);
    if (existing && (existing.location || !location)) return existing;
    const group = { subscription, name, ...existing, location };
    this.#groups.set(prefixOf({ subscription, group: name }), group);
    return group;
  }

  addExactGroup(subscription: string, name: string, location?: string): Group {
    this.#exact.set(prefixOf({ subscription, group: name }), true);
    return this.addGroup(subscription, name, location);
  }

  removeGroup(id: string): void {
    const prefix = `${id}/`.toLowerCase();
    const inside = (ids: string[]) =>
      ids.map((each) => each.toLowerCase()).filter((key) => key.startsWith(prefix));
    for (const key of inside([...this.#known.values()])) this.#known.delete(key);
    for (const table of [this.#subnets, this.#balancers]) {
      for (const key of inside([...table.values()].map((row) => row.id))) table.delete(key);
    }
    this.#groups.delete(prefix);
    this.#exact.set(prefix, true);
  }

  requireGroup(subscription: string, name: string, location?: string): Group {
    const exact = this.#exact.get(prefixOf({ subscription, group: name }));
    const supplied = this.#world.config.autoProvision && !exact && GROUP_NAME.test(name);
    if (supplied || this.group(subscription, name)) return this.addGroup(subscription, name, location);
    throw groupNotFound(name);
  }

  locationOf({ subscription, group }: Ref): string {
    return this.group(subscription, group)?.location ?? DEFAULT_LOCATION;
  }

  locations(): string[] {
    const used = [...this.#groups.values()].flatMap(({ location }) => location ?? []);
    return [...new Set([DEFAULT_LOCATION, ...used])];
  }

  add(id: string): void {
    this.#known.set(id.toLowerCase(), id);
  }

  knows(id: string): boolean {
    return this.#known.get(id.toLowerCase()) !== undefined;
  }

  /** Those that "latest" chooses from, lowest first. `latest` is a URN or a gallery id that ends in that word. */
  versionsOf(latest: string): string[] {
    const stem = latest.toLowerCase().replace(/latest$/, '');
    const versions = [...this.#known.values()]
      .flatMap((id) => (id.toLowerCase().startsWith(stem) ? id.slice(stem.length) : []))
      .filter((version) => /^\d/.test(version))
      .sort(new Intl.Collator('en', { numeric: true }).compare);
    if (versions.length > 0 || !this.has(latest)) return versions;
    this.add(latest.replace(/latest$/i, SOME_VERSION));
    return [SOME_VERSION];
  }

  /** Supplies it, if that is allowed. */
  has(id: string): boolean {
    if (!this.knows(id) && this.#supplies(id)) this.add(id);
    return this.knows(id);
  }

  #supplies(id: string): boolean {
    const [, group = ''] = BUILT.exec(id.toLowerCase()) ?? [];
    const { autoProvision, missingNames } = this.#world.config;
    return autoProvision && !this.#exact.get(group) && !missingNames.some((name) => id.endsWith(`/${name}`));
  }

  /** By default the next /18 of 172.16.0.0/12, apart from AWS's addresses. */
  addSubnet(network: Ref, name: string, ranges: Partial<Pick<Subnet, 'cidr' | 'ipv6Cidr'>> = {}): Subnet {
    const block = [...this.#subnets.values()].length % 64;
    const cidr = ranges.cidr ?? `${addressText(0xac100000 + block * 2 ** 14)}/18`;
    const subnet = { id: `${idOf(network)}/subnets/${name}`, name, cidr, ipv6Cidr: ranges.ipv6Cidr };
    this.addGroup(network.subscription, network.group);
    this.add(idOf(network));
    this.#subnets.set(subnet.id.toLowerCase(), subnet);
    return subnet;
  }

  subnet(network: Ref, name: string): Subnet | undefined {
    const existing = this.subnetsOf(network).find((subnet) => same(subnet.name, name));
    return existing ?? (this.#supplies(idOf(network)) ? this.addSubnet(network, name) : undefined);
  }

  subnetsOf(network: Ref): Subnet[] {
    const prefix = `${idOf(network)}/`.toLowerCase();
    return [...this.#subnets.values()].filter(({ id }) => id.toLowerCase().startsWith(prefix));
  }

  addBalancer(ref: Ref, shape: Partial<Omit<LoadBalancer, 'id' | 'name'>> = {}): LoadBalancer {
    const { internal = /internal|ilb/i.test(ref.name), pools = [ref.name] } = shape;
    const { natRules = internal ? [] : ['ssh-0', 'ssh-1', 'ssh-2'] } = shape;
    const id = idOf({ ...ref, type: TYPES.loadBalancer });
    const balancer = { id, name: ref.name, internal, pools, natRules };
    this.#balancers.set(id.toLowerCase(), balancer);
    return balancer;
  }

  balancer(ref: Ref): LoadBalancer | undefined {
    const existing = this.#balancers.get(idOf(ref).toLowerCase());
    return existing ?? (this.#world.config.autoProvision ? this.addBalancer(ref) : undefined);
  }

  balancers(): LoadBalancer[] {
    return [...this.#balancers.values()];
  }
}
