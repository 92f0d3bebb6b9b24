import type { Table } from '../../core/store.js';
import type { World } from '../../core/world.js';
import type { AvailabilitySet } from './availability-sets.js';
import { Collection, type Resource } from './collection.js';
import type { Doom } from './errors.js';
import { collectionsOf, finishGroup } from './groups.js';
import { finishNetworkPart, type NatGateway, type Network, type SecurityGroup } from './networks.js';
import { type Nic, removeNic } from './nics.js';
import { type Operation, type OperationKind, Operations } from './operations.js';
import { PrivateAddresses } from './private-addresses.js';
import { finishPublicIp, type PublicIp } from './public-ips.js';
import { RateLimits } from './rate-limits.js';
import { Roles } from './roles.js';
import { Sizes } from './sizes.js';
import type { MadeSubnet } from './subnets.js';
import { Surroundings } from './surroundings.js';
import type { Disk, Vm } from './vm.js';
import { finishVm } from './vm-writes.js';

const TIDY_EVERY_MS = 60_000;
const FAILED = { provisioning: 'Failed', operationId: undefined } as const;

/** Azure, in every subscription and location. Call `settle` before each look at it. */
export class AzureCloud {
  readonly world: World;
  readonly surroundings: Surroundings;
  readonly sizes: Sizes;
  readonly roles: Roles;
  readonly vms: Collection<Vm>;
  /** By vmId. Only the control API shows them: Azure keeps no trace. */
  readonly deletedVms: Table<Vm>;
  readonly disks: Collection<Disk>;
  readonly nics: Collection<Nic>;
  readonly publicIps: Collection<PublicIp>;
  readonly availabilitySets: Collection<AvailabilitySet>;
  /** These five hold what clients have made. What was there before is in `surroundings`. */
  readonly groups: Collection<Resource>;
  readonly networks: Collection<Network>;
  readonly subnets: Collection<MadeSubnet>;
  readonly securityGroups: Collection<SecurityGroup>;
  readonly natGateways: Collection<NatGateway>;
  readonly addresses = new PrivateAddresses();
  readonly operations: Operations;
  readonly limits: RateLimits;
  /** While an operation is being ended, time stands at the moment when it was due. */
  #endingAt?: number;
  #nextTidy = 0;

  constructor(outer: World) {
    const { clock } = outer;
    const now = () => this.#endingAt ?? clock.now();
    const world = { ...outer, clock: { now, sleep: (ms: number) => clock.sleep(ms) } };
    this.world = world;
    this.surroundings = new Surroundings(world);
    this.sizes = new Sizes(world);
    this.roles = new Roles(world);
    this.vms = new Collection(world, 'vm');
    this.deletedVms = world.store.table('azure/deleted-vm');
    this.disks = new Collection(world, 'disk');
    this.nics = new Collection(world, 'nic');
    this.publicIps = new Collection(world, 'public-ip');
    this.availabilitySets = new Collection(world, 'availability-set');
    this.groups = new Collection(world, 'made-group');
    this.networks = new Collection(world, 'made-network');
    this.subnets = new Collection(world, 'made-subnet');
    this.securityGroups = new Collection(world, 'made-security-group');
    this.natGateways = new Collection(world, 'nat-gateway');
    this.operations = new Operations(world);
    this.limits = new RateLimits(world);
    for (const { subnetId, address } of this.nics.all().flatMap(({ addresses }) => addresses)) {
      this.addresses.hold(subnetId, address);
    }
  }

  /** Ends the operations that are due. */
  settle(): void {
    const now = this.world.clock.now();
    try {
      for (const operation of this.operations.due(now)) {
        this.#endingAt = operation.dueAt;
        if (this.operations.end(operation)) this.#finish(operation);
      }
    } finally {
      this.#endingAt = undefined;
    }
    if (now >= this.#nextTidy) this.tidy();
  }

  /** Lets shorter times apply to what is under way, and drops what nobody can ask for any more. */
  tidy(): void {
    const { clock, config } = this.world;
    this.#nextTidy = clock.now() + TIDY_EVERY_MS;
    for (const part of [this.operations, this.groups, this.subnets]) part.tidy();
    for (const [, rows] of collectionsOf(this)) rows.tidy();
    for (const { vmId, deletedAt = 0 } of this.deletedVms.values()) {
      if (deletedAt + config.terminatedVisibleMs < clock.now()) this.deletedVms.delete(vmId);
    }
  }

  /** A second DELETE joins the first. */
  beginDeletion<Row extends Resource>(rows: Collection<Row>, row: Row, kind: OperationKind, doom?: Doom) {
    const running = row.provisioning === 'Deleting' && this.operations.get(row.operationId);
    if (running) return running;
    const operation = this.operations.start(kind, row, doom?.());
    rows.put({ ...row, provisioning: 'Deleting', operationId: operation.id });
    return operation;
  }

  #finish(operation: Operation): void {
    const { kind, target, failure } = operation;
    switch (kind) {
      case 'ip-put':
        finishPublicIp(this, operation);
        break;
      case 'network-put':
      case 'network-delete':
        finishNetworkPart(this, operation);
        break;
      case 'group-delete':
        finishGroup(this, operation);
        break;
      case 'nic-fail':
      case 'nic-delete':
        if (failure) this.nics.change(target, FAILED);
        else removeNic(this, target);
        break;
      case 'ip-delete':
      case 'disk-delete': {
        const rows = kind === 'ip-delete' ? this.publicIps : this.disks;
        if (failure) rows.change(target, FAILED);
        else rows.delete(target);
        break;
      }
      default:
        finishVm(this, operation);
    }
  }
}
