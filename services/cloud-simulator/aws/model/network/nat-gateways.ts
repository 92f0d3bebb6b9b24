import type { LaunchFaults } from '../../../core/gateway.js';
import type { Table } from '../../../core/store.js';
import { compileFilters, type Fields, type Filter } from '../filters.js';
import { notFound } from '../ids.js';
import { type Resource, Shelf } from '../shelf.js';
import { checkQuota } from './checks.js';
import type { NetworkParts } from './parts.js';

export const SCRIPTED_ANSWERS = ['empty', 'notFound', 'pending', 'available'] as const;
export type ScriptedAnswer = (typeof SCRIPTED_ANSWERS)[number];

export interface NatGateway extends Resource {
  vpcId: string;
  subnetId: string;
  zone: string;
  allocationId: string;
  state: 'pending' | 'available' | 'failed' | 'deleting' | 'deleted';
  /** When it entered that state. */
  since: number;
  /** Settled on create, and shown once it has failed. */
  failure?: { code: string; message: string };
}

type NatRequest = Pick<NatGateway, 'region' | 'subnetId' | 'allocationId' | 'tags'>;

const FIELDS: Fields<NatGateway> = {
  'nat-gateway-id': (nat) => nat.id,
  state: (nat) => nat.state,
  'subnet-id': (nat) => nat.subnetId,
  'vpc-id': (nat) => nat.vpcId,
};
const FOR_NEW_GATEWAYS = 'new';

export class NatGateways {
  readonly shelf: Shelf<NatGateway>;
  readonly #cloud: NetworkParts;
  /** By gateway: the scripted answers that it has left. */
  readonly #scripts: Table<ScriptedAnswer[]>;

  constructor(cloud: NetworkParts) {
    this.#cloud = cloud;
    this.shelf = new Shelf(cloud.world, { prefix: 'nat', idFilter: 'nat-gateway-id', fields: FIELDS });
    this.#scripts = cloud.world.store.table('aws/nat-script');
  }

  /** Those that hold their subnet and address. */
  standing(region: string): NatGateway[] {
    return this.shelf.all(region).filter(({ state }) => state !== 'failed' && state !== 'deleted');
  }

  create(request: NatRequest, faults: LaunchFaults): NatGateway {
    const { network, gateways, world } = this.#cloud;
    const { region, subnetId, allocationId, tags } = request;
    const { vpcId, zone } = network.subnets.require(region, subnetId);
    gateways.addresses.require(region, allocationId);
    const inZone = this.standing(region).filter((nat) => nat.zone === zone).length;
    checkQuota(inZone, world.config.natGatewayQuota, 'NatGatewayLimitExceeded', 'NAT gateways');

    const id = this.shelf.newId();
    const script = this.scriptOf(FOR_NEW_GATEWAYS);
    if (script.length > 0) this.#scripts.set(id, script);
    const failure = this.#failureOf(request, vpcId, faults);
    const placed = { id, region, tags, vpcId, subnetId, zone, allocationId };
    return this.shelf.write({ ...placed, state: 'pending', since: world.clock.now(), failure });
  }

  /** One that has failed stays listed as failed. */
  delete(region: string, id: string): void {
    const nat = this.shelf.require(region, id);
    if (nat.state !== 'pending' && nat.state !== 'available') return;
    this.#scripts.delete(id);
    this.shelf.write({ ...nat, state: 'deleting', since: this.#cloud.world.clock.now(), failure: undefined });
  }

  /** Each gateway that is made from now on gives these answers to its first reads. */
  script(answers: ScriptedAnswer[]): void {
    this.#scripts.set(FOR_NEW_GATEWAYS, answers);
  }

  scriptOf(id: string): ScriptedAnswer[] {
    return this.#scripts.get(id) ?? [];
  }

  describe(region: string, ids: string[], filters: Filter[]): NatGateway[] {
    const matches = compileFilters(filters, FIELDS);
    const scripted = this.shelf
      .all(region)
      .filter(
        (nat) => this.scriptOf(nat.id).length > 0 && matches(nat) && (!ids.length || ids.includes(nat.id)),
      )
      .map((nat) => {
        const [answer, ...rest] = this.scriptOf(nat.id);
        this.#scripts.set(nat.id, rest);
        return { nat, answer };
      });
    const denied = scripted.find(({ answer }) => answer === 'notFound');
    if (denied) throw notFound('nat', denied.nat.id);

    const isPlain = (id: string) => !scripted.some(({ nat }) => nat.id === id);
    const plainIds = ids.filter(isPlain);
    const plain =
      ids.length > 0 && plainIds.length === 0 ? [] : this.shelf.describe(region, plainIds, filters);
    return [
      ...plain.filter(({ id }) => isPlain(id)),
      ...scripted.flatMap(({ nat, answer }) =>
        answer === 'pending' || answer === 'available' ? { ...nat, state: answer } : [],
      ),
    ];
  }

  /** Moves on each gateway whose time in its state is over. */
  settle(): void {
    const { clock, config } = this.#cloud.world;
    for (const nat of this.shelf.everywhere()) {
      if (nat.state === 'available') continue;
      const passing = nat.state === 'pending' || nat.state === 'deleting';
      const passingMs = nat.state === 'pending' ? config.pendingMs : config.shuttingDownMs;
      const since = nat.since + (passing ? passingMs : config.terminatedVisibleMs);
      if (since > clock.now()) continue;
      const state = nat.state === 'deleting' ? 'deleted' : nat.failure ? 'failed' : 'available';
      if (passing) this.shelf.write({ ...nat, state, since }, since);
      else this.shelf.remove(nat, since);
    }
  }

  #failureOf(
    { region, allocationId }: NatRequest,
    vpcId: string,
    faults: LaunchFaults,
  ): NatGateway['failure'] {
    const injected = faults.die({ ifNamed: true });
    if (injected) {
      const { code = 'InternalError', message = `Simulated ${code}.` } = injected;
      return { code, message };
    }
    if (!this.#cloud.gateways.serves(region, vpcId)) {
      return { code: 'Gateway.NotAttached', message: `Network ${vpcId} has no Internet gateway attached` };
    }
    if (this.standing(region).some((nat) => nat.allocationId === allocationId)) {
      const message = `Elastic IP address [${allocationId}] is already associated`;
      return { code: 'Resource.AlreadyAssociated', message };
    }
    return undefined;
  }
}
