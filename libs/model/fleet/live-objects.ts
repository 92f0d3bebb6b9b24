import { keyOf, type ObjectName } from '../../eventlog/subjects.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { type LogStarted, Step } from '../../gen/drover/v1/log.js';
import { canonicalProviderId } from '../../providers/provider-id.js';
import type { InfrastructureStatus } from '../../resources/infrastructure.js';
import { MultiMap } from '../../util/multimap.js';
import { CLUSTER, type Cluster, NO_CLUSTER } from '../cluster/state.js';
import type { Failure } from '../common/failures.js';
import type { HealthCheck } from '../health-check/state.js';
import { LAUNCH, type Launch, launchRef } from '../launch/state.js';
import { ACCOUNT, accountRef } from '../machine/account.js';
import { canonicalDnsName } from '../machine/addresses.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';
import { resourceOf } from './evolve.js';
import type { Aggregate } from './kinds.js';
import { MachineIndex } from './machine-index.js';
import type { Redate } from './times.js';

/** The objects that exist now, and the ways to look them up. `Fleet` keeps them in step with the log. */
export class LiveObjects {
  readonly #live = new Map<string, Aggregate>();
  readonly #keysByUid = new Map<string, string>();
  readonly #byKind = new MultiMap<string, string>();
  readonly #index = new MachineIndex(() => [...this.#live].map(([key, each]) => [key, machineOf(each)]));

  /** A uid, if given, must match: the name may have been reused. */
  get(name: ObjectName & { uid?: string }): Aggregate | undefined {
    // Making a key takes several times as long as looking one up.
    const likely = name.uid && this.#live.get(this.#keysByUid.get(name.uid) ?? '');
    if (likely && isNamed(likely.state.ref, name)) return likely;
    const aggregate = this.#live.get(keyOf(name));
    return !name.uid || aggregate?.state.ref.uid === name.uid ? aggregate : undefined;
  }

  /** As in `all` and `launches`, a launch may be left out once it has settled. */
  everything(): Aggregate[] {
    return [...this.#live.values()];
  }

  all(kind: string): Aggregate[] {
    return [...this.#byKind.get(kind)].flatMap((key) => this.#live.get(key) ?? []);
  }

  count(kind: string): number {
    return this.#byKind.get(kind).size;
  }

  machine(ref: ObjectRef): Machine | undefined {
    return machineOf(this.get(ref));
  }

  machines(): Machine[] {
    return this.#machinesAt(this.#byKind.get('Machine'));
  }

  machineSet(ref: ObjectRef): MachineSet | undefined {
    const aggregate = this.get(ref);
    return aggregate?.type === 'machineSet' ? aggregate.state : undefined;
  }

  machineSets(): MachineSet[] {
    return this.all('MachineSet').flatMap((set) => (set.type === 'machineSet' ? set.state : []));
  }

  healthChecks(): HealthCheck[] {
    return this.all('MachineHealthCheck').flatMap((check) =>
      check.type === 'healthCheck' ? check.state : [],
    );
  }

  /** Undefined until a controller has started on this log. */
  log(): LogStarted | undefined {
    const [aggregate] = this.all('Log');
    return aggregate?.type === 'log'
      ? { logId: aggregate.state.logId, epoch: aggregate.state.epoch }
      : undefined;
  }

  cluster(): Cluster {
    const aggregate = this.get(CLUSTER);
    return aggregate?.type === 'cluster' ? aggregate.state : NO_CLUSTER;
  }

  launch(id: string | undefined): Launch | undefined {
    const aggregate = id ? this.get(launchRef(id)) : undefined;
    return aggregate?.type === 'launch' ? aggregate.state : undefined;
  }

  launches(): Launch[] {
    return this.all(LAUNCH).flatMap((launch) => (launch.type === 'launch' ? launch.state : []));
  }

  listFailure(accountKey: string): Failure | undefined {
    const aggregate = this.get(accountRef(accountKey));
    return aggregate?.type === 'account' ? aggregate.state.failures[Step.LIST] : undefined;
  }

  /** The keys of the accounts whose last list failed. */
  failingAccounts(): string[] {
    return this.all(ACCOUNT)
      .map(({ state }) => state.ref.name)
      .filter((key) => this.listFailure(key));
  }

  infrastructure(): InfrastructureStatus | undefined {
    const aggregate = this.get({ kind: 'Infrastructure', namespace: '', name: 'cluster' });
    return resourceOf(aggregate)?.status as InfrastructureStatus | undefined;
  }

  /** The live object with this uid. */
  withUid(uid: string): Aggregate | undefined {
    return this.#live.get(this.#keysByUid.get(uid) ?? '');
  }

  ownedBy(ownerUid: string): Machine[] {
    return this.#machinesAt(this.#index.byOwner.get(ownerUid));
  }

  /** Machines with no controller, or with one that is not a live object here. */
  withoutLiveOwner(): Machine[] {
    return [...this.#index.byOwner.keys()]
      .filter((uid) => !this.#keysByUid.has(uid))
      .flatMap((uid) => this.ownedBy(uid));
  }

  countOwnedBy(ownerUid: string): number {
    return this.#index.byOwner.get(ownerUid).size;
  }

  claimants(launchId: string): Machine[] {
    return this.#machinesAt(this.#index.byClaim.get(launchId));
  }

  holderOf(providerId: string): Machine | undefined {
    return this.#machinesAt(this.#index.byProviderId.get(canonicalProviderId(providerId)))[0];
  }

  /** More than one only where a Node's name was reused after its first Node had gone. */
  linkedTo(nodeName: string): Machine[] {
    return this.#machinesAt(this.#index.byNodeName.get(nodeName));
  }

  withInternalIp(address: string): Machine[] {
    return this.#machinesAt(this.#index.addresses.byIp.get(address));
  }

  withInternalName(name: string): Machine[] {
    return this.#machinesAt(this.#index.addresses.byDnsName.get(canonicalDnsName(name)));
  }

  protected at(key: string): Aggregate | undefined {
    return this.#live.get(key);
  }

  protected isLive(uid: string): boolean {
    return this.#keysByUid.has(uid);
  }

  protected put(object: ObjectRef, before: Aggregate | undefined, after: Aggregate | undefined): void {
    const key = keyOf(object);
    this.#byKind.move(key, before && object.kind, after && object.kind);
    if (after) {
      this.#live.set(key, after);
      this.#keysByUid.set(object.uid, key);
    } else {
      this.#live.delete(key);
      this.#keysByUid.delete(object.uid);
    }
    this.#index.replace(key, machineOf(before), machineOf(after));
  }

  /** No index depends on a time. */
  protected redateAll(redate: Redate): void {
    for (const [key, aggregate] of this.#live) this.#live.set(key, redate(aggregate));
  }

  protected coHolders(): string[] {
    return this.#index.coHolders();
  }

  protected requeueHolder(key: string): void {
    this.#index.requeueHolder(key, machineOf(this.#live.get(key)));
  }

  #machinesAt(keys: Iterable<string>): Machine[] {
    // Nearly every query comes here, and flatMap takes several times as long.
    const machines: Machine[] = [];
    for (const key of keys) {
      const machine = machineOf(this.#live.get(key));
      if (machine) machines.push(machine);
    }
    return machines;
  }
}

const isNamed = (ref: ObjectRef, { uid, name, namespace, kind }: Partial<ObjectRef>) =>
  ref.uid === uid && ref.name === name && ref.namespace === namespace && ref.kind === kind;

export function machineOf(aggregate: Aggregate | undefined): Machine | undefined {
  return aggregate?.type === 'machine' ? aggregate.state : undefined;
}
