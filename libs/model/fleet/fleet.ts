import type { SavedFleet, StoredCommit } from '../../eventlog/commits.js';
import { Losses } from '../../eventlog/losses.js';
import { SNAPSHOT } from '../../eventlog/snapshots.js';
import { keyOf, type ObjectName } from '../../eventlog/subjects.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { type LogStarted, Step } from '../../gen/drover/v1/log.js';
import type { Horizon, SequenceRange } from '../../gen/drover/v1/snapshot.js';
import { canonicalProviderId } from '../../providers/provider-id.js';
import type { InfrastructureStatus } from '../../resources/infrastructure.js';
import { chunks } from '../../util/collections.js';
import { required } from '../../util/errors.js';
import { MultiMap } from '../../util/multimap.js';
import { CLUSTER, type Cluster, NO_CLUSTER } from '../cluster/state.js';
import type { Failure } from '../common/failures.js';
import type { HealthCheck } from '../health-check/state.js';
import { LAUNCH, type Launch, launchRef, mayHaveLeftParts } from '../launch/state.js';
import { ACCOUNT, accountRef } from '../machine/account.js';
import { canonicalDnsName } from '../machine/addresses.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';
import { CLOCK, correctionIn } from '../oversight/state.js';
import { Compaction } from './compaction.js';
import { Departed, type Grave } from './departed.js';
import { evolveCommit, resourceOf, type Tombstone } from './evolve.js';
import { baseIn, expand } from './expand.js';
import { type Forgettable, forgettable } from './forget.js';
import { type FleetImage, piecesOf, readImage } from './image.js';
import { type Aggregate, kindOf } from './kinds.js';
import { changesMembership, MachineIndex, ownerUidOf } from './machine-index.js';
import { settledLaunches } from './settled.js';
import { type Bundle, namesIn, Shelf } from './shelf.js';
import { type Redate, redateBy } from './times.js';

const CLOCK_KEY = keyOf(CLOCK);
/** In commits. A large fleet waits longer, since each time goes over all of it. */
const SHELVE_EVERY = 4000;
const MACHINES_PER_BLOCK = 128;
const NO_BUNDLE: Bundle = { graves: [], launches: [], formerNodes: [], sequences: [] };

export interface Change extends StoredCommit {
  object: ObjectRef;
  before: Aggregate | undefined;
  after: Aggregate | undefined;
}

/**
 * The log, folded up to some commit. It never holds a later commit without all earlier ones, so
 * whatever an object refers to is there, unless it has `losses`.
 */
export class Fleet {
  /** Outlives the object, since a reused name continues its subject. */
  readonly #sequences = new Map<string, number>();
  readonly #live = new Map<string, Aggregate>();
  readonly #keysByUid = new Map<string, string>();
  readonly #departed = new Departed();
  readonly #membershipSequences = new Map<string, number>();
  readonly #byKind = new MultiMap<string, string>();
  readonly #launchesByMemberName = new MultiMap<string, string>();
  readonly #index = new MachineIndex(() => [...this.#live].map(([key, each]) => [key, machineOf(each)]));
  readonly #compaction = new Compaction();
  readonly losses = new Losses();
  readonly #shelf = new Shelf();
  readonly #shelveEvery: number;
  #position = 0;
  #shelvedAt = 0;

  constructor(shelveEvery = SHELVE_EVERY) {
    this.#shelveEvery = shelveEvery;
  }

  apply(stored: StoredCommit): Change {
    const { commit, sequence, image, checkpoint, losses } = stored;
    if (this.#position - this.#shelvedAt >= Math.max(this.#shelveEvery, this.count('Machine') / 2))
      this.shelve();
    const object = required(commit.object, 'object');
    const key = keyOf(object);
    if (!image) this.#compaction.pass(this.#position, stored);
    this.losses.note(stored);
    this.#position = sequence;
    if (losses) return { commit, sequence, losses, object, before: undefined, after: undefined };
    if (this.losses.any) this.#dropNamesake(object);
    if (object.kind === LAUNCH && !this.#live.has(key)) this.#unshelve(this.#shelf.takeLaunch(object.name));
    const before = this.#live.get(key);
    if (image) {
      this.#restore(readImage(image));
      if (checkpoint) this.#resume(checkpoint.fleet);
      return { commit, sequence, checkpoint, object, before, after: before };
    }
    const whole = expand(commit, (source) => baseIn(this.get(source)));
    if (!whole) this.#compaction.annul(sequence);
    if (!whole || !this.#compaction.admit(commit, sequence, this.#sequences.get(CLOCK_KEY))) {
      return { commit: { ...commit, events: [] }, sequence, object, before, after: before };
    }

    this.#sequences.set(key, sequence);
    if (object.kind === SNAPSHOT) {
      const horizon = this.#compaction.note(commit);
      if (horizon) {
        this.forget(this.forgettable(horizon.sequence, commit.time));
        this.#departed.takeFormerNodes(horizon.sequence);
      }
      return { commit, sequence, object, before, after: before };
    }

    const correction = correctionIn(commit);
    if (correction) this.#redate(redateBy(correction, commit.time));
    const { after, tombstone } = evolveCommit(this.#live.get(key), whole);
    if (tombstone) this.#departed.bury(tombstone, sequence);
    this.#replace(object, before, after);
    this.#noteMembership(machineOf(before), machineOf(after), sequence);
    this.#noteEndedTies(machineOf(before), machineOf(after), sequence);
    return { commit: whole, sequence, object, before, after };
  }

  /** The sequence of the last commit that was applied. */
  get position(): number {
    return this.#position;
  }

  /** Commits up to here are gone from the log, or soon will be. All zero until the first compaction. */
  get horizon(): Horizon {
    return this.#compaction.horizon;
  }

  /** When the last snapshot was written, or 0. */
  get compactedAt(): number {
    return this.#compaction.finishedAt;
  }

  /** The sequences after this one that hold nothing for a reader of a new snapshot. */
  dispensableAfter(horizon: number): SequenceRange[] {
    return this.#compaction.dispensableAfter(horizon);
  }

  /**
   * The commit is in the log, but counts for nothing: it was decided before a horizon or a correction
   * of the clock, or takes after a value that was no longer there.
   */
  isVoid(sequence: number): boolean {
    return this.#compaction.isVoid(sequence);
  }

  /** What ended at or before the commit `horizon`, and is of no more use at the time `now`. */
  forgettable(horizon: number, now: number): Forgettable {
    this.#unshelve(this.#shelf.takeUpTo(horizon));
    return forgettable(this, {
      sequences: this.#sequences,
      graves: this.#departed.graves(),
      graveOf: (uid) => this.#grave(uid),
      mentioned: this.#mentioned(),
      horizon,
      now,
    });
  }

  /** Packs away what has ended, and what no live object refers to. Only lists of launches show it. */
  shelve(): void {
    this.#shelvedAt = this.#position;
    const mentioned = this.#mentioned();
    this.#shelveLaunches(settledLaunches(this, mentioned));
    const isIdle = ({ tombstone: { ref } }: Grave) =>
      ref.kind === 'Machine' && !mentioned.has(ref.uid) && !mentioned.has(ref.name);
    const oldestFirst = <Each extends { sequence: number }>(all: Each[]) =>
      chunks(
        all.sort((a, b) => a.sequence - b.sequence),
        MACHINES_PER_BLOCK,
      );
    for (const graves of oldestFirst(this.#departed.graves().filter(isIdle))) {
      const refs = graves.map(({ tombstone }) => tombstone.ref);
      for (const ref of refs) this.#departed.exhume(ref);
      this.#shelf.put(
        { ...NO_BUNDLE, graves, sequences: this.#takeSequences(refs) },
        graves[0]?.sequence ?? 0,
      );
    }
    for (const formerNodes of oldestFirst(this.#departed.takeFormerNodes(this.#position)))
      this.#shelf.put({ ...NO_BUNDLE, formerNodes }, formerNodes[0]?.sequence ?? 0);
  }

  forget({ launches, uids, keys }: Forgettable): void {
    for (const launch of launches) {
      if (mayHaveLeftParts(launch)) for (const { name } of launch.members) this.#departed.retireName(name);
      this.#replace(launch.ref, { type: 'launch', state: launch }, undefined);
      this.#sequences.delete(keyOf(launch.ref));
    }
    for (const uid of uids) this.#departed.forget(uid);
    for (const key of keys) this.#sequences.delete(key);
  }

  /** All that `apply` needs to become this fleet again. `time` is that of the last commit. */
  image(time: number): FleetImage {
    const whole = this.#shelf.isEmpty ? this : this.copy(time);
    whole.#unshelve(whole.#shelf.takeUpTo(Number.POSITIVE_INFINITY));
    return whole.#imageOffShelf(time);
  }

  /** The fleet as it is now, for a checkpoint. States never change, so the pieces can be made at leisure. */
  save(): Record<'image' | keyof SavedFleet, Iterable<Uint8Array>> {
    this.shelve();
    const progress = JSON.stringify({ compaction: this.#compaction.save(), losses: this.losses.save() });
    return {
      image: piecesOf(this.#imageOffShelf(0)),
      progress: [Buffer.from(progress)],
      shelf: this.#shelf.save(),
    };
  }

  #imageOffShelf(time: number): FleetImage {
    return {
      horizon: { sequence: this.#position, time },
      fence: this.#compaction.fence,
      aggregates: this.everything(),
      sequences: [...this.#sequences],
      membershipSequences: [...this.#membershipSequences],
      coHolders: this.#index.coHolders(),
      ...this.#departed.image(),
    };
  }

  /** A fleet that is like this one but for its losses, and changes apart from it. */
  copy(now: number): Fleet {
    const copy = new Fleet(this.#shelveEvery);
    copy.#restore(this.#imageOffShelf(now));
    copy.#shelf.copyFrom(this.#shelf);
    copy.#position = this.#position;
    copy.#shelvedAt = this.#position;
    return copy;
  }

  /** The expected sequence for the next append: 0 for a name that was never used, or has been forgotten. */
  sequenceOf(name: ObjectName): number {
    return this.#sequenceAt(keyOf(name));
  }

  /** Whether the name with this key has been used, and not forgotten. */
  knows(key: string): boolean {
    return this.#sequenceAt(key) > 0;
  }

  /** The last commit that changed the set's counts. */
  membershipSequence(setUid: string): number {
    return this.#membershipSequences.get(setUid) ?? 0;
  }

  /** A uid, if given, must match: the name may have been reused. */
  get(name: ObjectName & { uid?: string }): Aggregate | undefined {
    // Making a key takes several times as long as looking one up.
    const likely = name.uid && this.#live.get(this.#keysByUid.get(name.uid) ?? '');
    if (likely && isNamed(likely.state.ref, name)) return likely;
    const aggregate = this.#live.get(keyOf(name)) ?? this.#shelved(name);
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

  /** Those that name their instance after a Machine of this name, in any namespace. Each Machine's are in order. */
  launchesNamedAfter(machineName: string): Launch[] {
    return [
      ...this.#shelf.launchesNamedAfter(machineName),
      ...[...this.#launchesByMemberName.get(machineName)].flatMap((id) => this.launch(id) ?? []),
    ];
  }

  /** Whether a Machine of this name, in any namespace, held an instance and has gone. In doubt, true. */
  hadHolderNamed(machineName: string): boolean {
    return this.#departed.hadHolderNamed(machineName) || this.#shelf.hadHolderNamed(machineName);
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

  tombstone(uid: string): Tombstone | undefined {
    return this.#grave(uid)?.tombstone;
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

  /** The last Machine whose link to a Node of this name has ended since the horizon. */
  formerlyLinkedTo(nodeName: string): ObjectRef | undefined {
    const known = [this.#departed.formerNode(nodeName) ?? [], this.#shelf.formerNodes(nodeName)].flat();
    return known.sort((a, b) => b.sequence - a.sequence)[0]?.machine;
  }

  withInternalIp(address: string): Machine[] {
    return this.#machinesAt(this.#index.addresses.byIp.get(address));
  }

  withInternalName(name: string): Machine[] {
    return this.#machinesAt(this.#index.addresses.byDnsName.get(canonicalDnsName(name)));
  }

  wasReleased(providerId: string): boolean {
    return this.#departed.wasReleased(providerId);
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

  #grave(uid: string): Grave | undefined {
    return this.#departed.grave(uid) ?? this.#shelf.grave(uid);
  }

  #sequenceAt(key: string): number {
    return this.#sequences.get(key) ?? this.#shelf.sequenceOf(key);
  }

  #shelved({ kind, name }: ObjectName): Aggregate | undefined {
    const state = kind === LAUNCH ? this.#shelf.launch(name) : undefined;
    return state && { type: 'launch', state };
  }

  #mentioned(): Set<string> {
    const mentioned = new Set(this.#shelf.references());
    for (const { state } of this.#live.values())
      for (const text of kindOf(state.ref).referencesOf(state)) mentioned.add(text);
    return mentioned;
  }

  #shelveLaunches(groups: Launch[][]): void {
    let [launches, members] = [[] as Launch[], 0];
    for (const [at, group] of groups.entries()) {
      launches.push(...group);
      for (const launch of group) members += launch.members.length;
      if (members < MACHINES_PER_BLOCK && at < groups.length - 1) continue;
      // A launch that is kept keeps its members' graves.
      let from = this.#position;
      for (const launch of launches) {
        from = Math.min(from, this.sequenceOf(launch.ref));
        for (const { uid } of launch.members) from = Math.min(from, this.#grave(uid)?.sequence ?? from);
        this.#replace(launch.ref, { type: 'launch', state: launch }, undefined);
      }
      const sequences = this.#takeSequences(launches.map(({ ref }) => ref));
      this.#shelf.put({ ...NO_BUNDLE, launches, sequences }, from);
      [launches, members] = [[], 0];
    }
  }

  /** Removes those of the names that no object has now. */
  #takeSequences(names: ObjectName[]): [string, number][] {
    return names.map(keyOf).flatMap((key): [string, number][] => {
      const sequence = this.#live.has(key) ? undefined : this.#sequences.get(key);
      return sequence !== undefined && this.#sequences.delete(key) ? [[key, sequence]] : [];
    });
  }

  #unshelve(bundles: Bundle[]): void {
    for (const { graves, formerNodes, launches, sequences } of bundles) {
      this.#departed.restore({ graves, formerNodes, released: [], retiredNames: [] });
      for (const state of launches) this.#replace(state.ref, undefined, { type: 'launch', state });
      // A later object of the name may be in a block that stays.
      for (const [key, sequence] of sequences)
        this.#sequences.set(key, Math.max(sequence, this.#sequenceAt(key)));
    }
  }

  #resume({ progress, shelf }: SavedFleet): void {
    const { compaction, losses } = JSON.parse(Buffer.from(progress).toString());
    this.#compaction.load(compaction);
    this.losses.load(losses);
    if (shelf) this.#shelf.load(shelf);
    this.#shelvedAt = this.#position;
  }

  #noteEndedTies(before: Machine | undefined, after: Machine | undefined, sequence: number): void {
    if (before?.node && before.node.name !== after?.node?.name)
      this.#departed.noteFormerNode({ name: before.node.name, machine: before.ref, sequence });
    if (before?.vm && after && !after.vm) this.#unshelve(this.#shelf.takeLaunch(before.vm.instance.launchId));
  }

  /** Where an object's removal has been lost, the commits of the next with its name must not change it. */
  #dropNamesake(object: ObjectRef): void {
    const earlier = this.#live.get(keyOf(object));
    if (earlier && earlier.state.ref.uid !== object.uid) this.#replace(earlier.state.ref, earlier, undefined);
  }

  /** No index depends on a time. */
  #redate(redate: Redate): void {
    this.#unshelve(this.#shelf.takeUpTo(Number.POSITIVE_INFINITY));
    for (const [key, aggregate] of this.#live) this.#live.set(key, redate(aggregate));
    this.#departed.redate(redate);
  }

  #restore(image: FleetImage): void {
    if (this.#sequences.size > 0) throw new Error('only an empty fleet can take a snapshot in');
    this.#compaction.restore(image);
    this.#departed.restore(image);
    for (const aggregate of image.aggregates) this.#replace(aggregate.state.ref, undefined, aggregate);
    for (const [key, sequence] of image.sequences) this.#sequences.set(key, sequence);
    for (const [uid, sequence] of image.membershipSequences) this.#membershipSequences.set(uid, sequence);
    for (const key of image.coHolders) this.#index.requeueHolder(key, machineOf(this.#live.get(key)));
  }

  #replace(object: ObjectRef, before: Aggregate | undefined, after: Aggregate | undefined): void {
    const key = keyOf(object);
    this.#byKind.move(key, before && object.kind, after && object.kind);
    if (after) {
      this.#live.set(key, after);
      this.#keysByUid.set(object.uid, key);
    } else {
      this.#live.delete(key);
      this.#keysByUid.delete(object.uid);
      this.#membershipSequences.delete(object.uid);
    }
    const launch = after ?? before;
    if (launch?.type === 'launch') {
      for (const name of namesIn(launch.state))
        this.#launchesByMemberName.move(object.name, before && name, after && name);
    }
    this.#index.replace(key, machineOf(before), machineOf(after));
  }

  #noteMembership(before: Machine | undefined, after: Machine | undefined, sequence: number): void {
    if (!changesMembership(before, after) && before?.node === after?.node) return;
    for (const uid of [ownerUidOf(before), ownerUidOf(after)]) {
      if (uid && this.#keysByUid.has(uid)) this.#membershipSequences.set(uid, sequence);
    }
  }
}

const isNamed = (ref: ObjectRef, { uid, name, namespace, kind }: Partial<ObjectRef>) =>
  ref.uid === uid && ref.name === name && ref.namespace === namespace && ref.kind === kind;

export function machineOf(aggregate: Aggregate | undefined): Machine | undefined {
  return aggregate?.type === 'machine' ? aggregate.state : undefined;
}
