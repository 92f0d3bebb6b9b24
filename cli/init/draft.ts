// What both clouds' conversions share.
import { createHash } from 'node:crypto';
import { KINDS } from '../../libs/resources/kinds.js';
import type { Report } from '../../libs/schema/report.js';
import { DEFAULT_NAMESPACE, Label, NAME_ALPHABET } from '../../libs/schema/well-known.js';
import { type CommonConfig, DEFAULT_POOL } from './schema.js';

/** With its suffix, as long as the installer's longest id. */
const MAX_ID_STEM = 21;
const DEFAULT_CIDR = '10.0.0.0/16';

export const USER_DATA_SECRET = 'worker-user-data';

/** From the command line. Each wins over the file. */
export interface Choices {
  clusterId?: string;
  zones?: string[];
  instanceType?: string;
  image?: string;
  namespace?: string;
}

interface Pool<Platform> {
  name: string;
  replicas: number;
  architecture: 'amd64' | 'arm64';
  platform?: Platform;
}

/** Where one MachineSet's Machines go. */
interface Place {
  suffix: string;
  providerSpec: object;
}

/** Collects the objects, and what the user must be told about them. */
export class Draft {
  readonly objects: object[] = [];
  readonly assumed = new Set<string>();
  readonly needed = new Set<string>();
  readonly warnings = new Set<string>();
  readonly id: string;
  readonly domain: string;
  readonly namespace: string;

  constructor(
    private readonly config: CommonConfig,
    region: string,
    readonly choices: Choices,
    readonly report: Report,
  ) {
    this.domain = `${config.metadata.name}.${config.baseDomain}`;
    this.id = choices.clusterId ?? clusterIdOf(config.metadata.name, `${this.domain} ${region}`);
    this.namespace = choices.namespace || DEFAULT_NAMESPACE;
    this.needed.add(
      `the secret ${this.namespace}/${USER_DATA_SECRET}, whose user data joins a node to the cluster`,
    );
  }

  /** A Network has one IPv4 range. */
  machineNetwork(): { cidr: string; at: Report } {
    const { machineNetwork = [], machineCIDR } = this.config.networking ?? {};
    const at = this.report.at('networking');
    const ranges = machineNetwork.map(({ cidr }, index) => ({
      cidr,
      at: at.at('machineNetwork', index, 'cidr'),
    }));
    if (machineCIDR) ranges.push({ cidr: machineCIDR, at: at.at('machineCIDR') });
    const chosen = ranges.find(({ cidr }) => !cidr.includes(':'));
    for (const other of ranges) if (other !== chosen) other.at.warn('a Network has one IPv4 range');
    if (ranges.length === 0) this.assumed.add(`the machine network ${DEFAULT_CIDR}`);
    else if (!chosen) at.error('needs an IPv4 range');
    return chosen ?? { cidr: DEFAULT_CIDR, at };
  }

  skipMachineNetwork(): void {
    for (const key of ['machineNetwork', 'machineCIDR'] as const)
      if (this.config.networking?.[key]) this.report.at('networking', key).warn('the network exists already');
  }

  /** The pools to make MachineSets for, each with its place in the file. */
  workerPools<Platform>(compute: Pool<Platform>[] = []): (Pool<Platform> & { at: Report })[] {
    const at = this.report.at('compute');
    at.eachRepeat(
      compute,
      ({ name }) => name,
      (repeat) => repeat.at('name').error('an earlier pool has this name'),
    );
    const pools = compute.map((pool, index) => ({ ...pool, at: at.at(index) }));
    for (const pool of pools)
      if (pool.name === 'edge') pool.at.warn('Drover builds no subnets in edge zones');
    const workers = pools.filter(({ name }) => name !== 'edge');
    if (workers.length > 0) return workers;
    this.assumed.add(`a pool of ${DEFAULT_POOL.replicas} workers`);
    return [{ ...DEFAULT_POOL, at }];
  }

  instanceType(given: string | undefined, fallback: string): string {
    const type = this.choices.instanceType || given;
    if (!type) this.assumed.add(`the type ${fallback}; set the pool's type or --instance-type for another`);
    return type || fallback;
  }

  addInfrastructure(type: string, platform: object): void {
    this.objects.push({
      ...headOf('Infrastructure'),
      metadata: { name: 'cluster' },
      status: {
        infrastructureName: this.id,
        apiServerURL: `https://api.${this.domain}:6443`,
        apiServerInternalURI: `https://api-int.${this.domain}:6443`,
        platformStatus: { type, [type.toLowerCase()]: platform },
      },
    });
  }

  addNetwork(spec: object): void {
    this.objects.push({ ...headOf('Network'), metadata: { name: this.id, namespace: this.namespace }, spec });
  }

  /** The earlier places get the replicas that do not divide evenly. */
  addMachineSets({ name: pool, replicas }: Pool<unknown>, places: Place[]): void {
    const cluster = { [Label.cluster]: this.id };
    for (const [index, { suffix, providerSpec }] of places.entries()) {
      const name = `${this.id}-${pool}-${suffix}`;
      const matchLabels = { ...cluster, [Label.machineSet]: name };
      this.objects.push({
        ...headOf('MachineSet'),
        metadata: { name, namespace: this.namespace, labels: cluster },
        spec: {
          replicas: Math.floor((replicas + places.length - 1 - index) / places.length),
          selector: { matchLabels },
          template: {
            metadata: { labels: { ...matchLabels, [Label.role]: 'worker', [Label.type]: pool } },
            spec: { providerSpec: { value: { apiVersion: KINDS.Machine.apiVersion, ...providerSpec } } },
          },
        },
      });
    }
  }
}

const headOf = (kind: keyof typeof KINDS) => ({ apiVersion: KINDS[kind].apiVersion, kind });

/** The same for the same cluster, so that a second run builds no second network. Changing this would. */
function clusterIdOf(name: string, identity: string): string {
  const stem = name.replace(/[.-]+/g, '-').slice(0, MAX_ID_STEM).replace(/-$/, '');
  const digest = createHash('sha256').update(identity).digest().subarray(0, 5);
  return `${stem}-${[...digest].map((byte) => NAME_ALPHABET[byte % NAME_ALPHABET.length]).join('')}`;
}

export function resourceTagsOf(tags: Record<string, string>) {
  return nonEmpty(Object.entries(tags).map(([key, value]) => ({ key, value })));
}

export const nonEmpty = <T>(items: T[] | undefined): T[] | undefined => (items?.length ? items : undefined);

export const distinct = <T>(items: T[]): T[] => [...new Set(items)];

/** A pool's own settings over `defaultMachinePlatform`, field by field. Empty and zero mean unset. */
export function overlay<T extends object>(defaults: T | undefined, own: T | undefined): Partial<T> {
  const isSet = ([, value]: [string, unknown]) =>
    Array.isArray(value) ? value.length > 0 : value || value === false;
  return Object.fromEntries(
    [defaults, own].flatMap((each) => Object.entries(each ?? {}).filter(isSet)),
  ) as Partial<T>;
}
