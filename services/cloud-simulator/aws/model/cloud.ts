import type { World } from '../../core/world.js';
import { Catalog } from './catalog.js';
import { ClientTokens } from './client-tokens.js';
import { type Image, imageShelf } from './images.js';
import { Instances } from './instances.js';
import { LoadBalancers } from './load-balancers.js';
import { Balancing } from './network/balancing.js';
import { CreateTokens } from './network/create-tokens.js';
import { Gateways } from './network/gateways.js';
import { HostedZones } from './network/hosted-zones.js';
import { NatGateways } from './network/nat-gateways.js';
import { RouteTables } from './network/route-tables.js';
import { Network } from './network.js';
import { RateLimits } from './rate-limits.js';
import { Sessions } from './sessions.js';
import { type Resource, Shelf } from './shelf.js';
import { Volumes } from './volumes.js';

const TIDY_EVERY_MS = 60_000;

/** One AWS account, in every region. */
export class AwsCloud {
  readonly world: World;
  readonly catalog: Catalog;
  readonly images: Shelf<Image>;
  readonly hosts: Shelf<Resource>;
  readonly network: Network;
  readonly instances: Instances;
  readonly volumes: Volumes;
  readonly tokens: ClientTokens;
  readonly loadBalancers: LoadBalancers;
  readonly gateways: Gateways;
  readonly natGateways: NatGateways;
  readonly routeTables: RouteTables;
  readonly balancing: Balancing;
  readonly hostedZones: HostedZones;
  readonly createTokens: CreateTokens;
  readonly sessions: Sessions;
  readonly limits: RateLimits;
  #nextTidy = 0;

  constructor(world: World) {
    this.world = world;
    this.catalog = new Catalog(world);
    this.images = imageShelf(world);
    this.hosts = new Shelf<Resource>(world, {
      prefix: 'h',
      idFilter: 'host-id',
      fields: {},
      invent: (region, { id }) => (id ? { id, region, tags: [] } : undefined),
    });
    this.network = new Network(world);
    this.instances = new Instances(world);
    this.volumes = new Volumes(world, this.instances);
    this.tokens = new ClientTokens(world, this.instances);
    this.loadBalancers = new LoadBalancers(world, this.instances, this.network);
    this.gateways = new Gateways(this);
    this.natGateways = new NatGateways(this);
    this.routeTables = new RouteTables(this);
    this.balancing = new Balancing(this);
    this.hostedZones = new HostedZones(this);
    this.createTokens = new CreateTokens(world);
    this.sessions = new Sessions(world);
    this.limits = new RateLimits(world);
  }

  /** Moves gateways on, and drops what no request can reach any more. Cheap enough to call on every request. */
  tidy(): void {
    const { clock, config } = this.world;
    this.natGateways.settle();
    if (clock.now() < this.#nextTidy) return;
    this.#nextTidy = clock.now() + TIDY_EVERY_MS;
    this.instances.forgetEndedBy(clock.now() - Math.max(config.terminatedVisibleMs, config.clientTokenMs));
    this.tokens.forgetExpired();
    this.sessions.forgetOld();
  }
}
