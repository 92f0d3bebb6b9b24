import type { SavedFleet, StoredCommit } from '../../eventlog/commits.js';
import { Losses } from '../../eventlog/losses.js';
import { SNAPSHOT } from '../../eventlog/snapshots.js';
import { keyOf, type ObjectName } from '../../eventlog/subjects.js';
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Horizon, SequenceRange } from '../../gen/drover/v1/snapshot.js';
import { chunks } from '../../util/collections.js';
import { required } from '../../util/errors.js';
import { MultiMap } from '../../util/multimap.js';
import { LAUNCH, type Launch, mayHaveLeftParts } from '../launch/state.js';
import type { Machine } from '../machine/state.js';
import { CLOCK, correctionIn } from '../oversight/state.js';
import { Compaction } from './compaction.js';
import { Departed, type Grave } from './departed.js';
import { evolveCommit, type Tombstone } from './evolve.js';
import { baseIn, expand } from './expand.js';
import { type Forgettable, forgettable } from './forget.js';
import { type FleetImage, piecesOf, readImage } from './image.js';
import { type Aggregate, kindOf } from './kinds.js';
import { LiveObjects, machineOf } from './live-objects.js';
import { changesMembership, ownerUidOf } from './machine-index.js';
import { settledLaunches } from './settled.js';
import { type Bundle, namesIn, Shelf } from './shelf.js';
import { type Redate, redateBy } from './times.js';

export { machineOf };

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
export class Fleet extends LiveObjects {
  /** Outlives the object, since a reused name continues its subject. */
  readonly #sequences = new Map<string, number>();
  readonly #departed = new Departed();
  readonly #membershipSequences = new Map<string, number>();
  readonly #launchesByMemberName = new MultiMap<string, string>();
  readonly #compaction = new Compaction();
  readonly losses = new Losses();
  readonly #shelf = new Shelf();
  readonly #shelveEvery: number;
  #position = 0;
  #shelvedAt = 0;

  constructor(shelveEvery = SHELVE_EVERY) {
    super();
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
    if (object.kind === LAUNCH && !this.at(key)) this.#unshelve(this.#shelf.takeLaunch(object.name));
    const before = this.at(key);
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
    const { after, tombstone } = evolveCommit(this.at(key), whole);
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
      coHolders: this.coHolders(),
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

  override get(name: ObjectName & { uid?: string }): Aggregate | undefined {
    const live = super.get(name);
    if (live || name.kind !== LAUNCH) return live;
    const state = this.#shelf.launch(name.name);
    return state && (!name.uid || state.ref.uid === name.uid) ? { type: 'launch', state } : undefined;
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

  tombstone(uid: string): Tombstone | undefined {
    return this.#grave(uid)?.tombstone;
  }

  /** The last Machine whose link to a Node of this name has ended since the horizon. */
  formerlyLinkedTo(nodeName: string): ObjectRef | undefined {
    const known = [this.#departed.formerNode(nodeName) ?? [], this.#shelf.formerNodes(nodeName)].flat();
    return known.sort((a, b) => b.sequence - a.sequence)[0]?.machine;
  }

  wasReleased(providerId: string): boolean {
    return this.#departed.wasReleased(providerId);
  }

  #grave(uid: string): Grave | undefined {
    return this.#departed.grave(uid) ?? this.#shelf.grave(uid);
  }

  #sequenceAt(key: string): number {
    return this.#sequences.get(key) ?? this.#shelf.sequenceOf(key);
  }

  #mentioned(): Set<string> {
    const mentioned = new Set(this.#shelf.references());
    for (const { state } of this.everything())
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
      const sequence = this.at(key) ? undefined : this.#sequences.get(key);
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
    const earlier = this.at(keyOf(object));
    if (earlier && earlier.state.ref.uid !== object.uid) this.#replace(earlier.state.ref, earlier, undefined);
  }

  #redate(redate: Redate): void {
    this.#unshelve(this.#shelf.takeUpTo(Number.POSITIVE_INFINITY));
    this.redateAll(redate);
    this.#departed.redate(redate);
  }

  #restore(image: FleetImage): void {
    if (this.#sequences.size > 0) throw new Error('only an empty fleet can take a snapshot in');
    this.#compaction.restore(image);
    this.#departed.restore(image);
    for (const aggregate of image.aggregates) this.#replace(aggregate.state.ref, undefined, aggregate);
    for (const [key, sequence] of image.sequences) this.#sequences.set(key, sequence);
    for (const [uid, sequence] of image.membershipSequences) this.#membershipSequences.set(uid, sequence);
    for (const key of image.coHolders) this.requeueHolder(key);
  }

  #replace(object: ObjectRef, before: Aggregate | undefined, after: Aggregate | undefined): void {
    this.put(object, before, after);
    if (!after) this.#membershipSequences.delete(object.uid);
    const launch = after ?? before;
    if (launch?.type === 'launch') {
      for (const name of namesIn(launch.state))
        this.#launchesByMemberName.move(object.name, before && name, after && name);
    }
  }

  #noteMembership(before: Machine | undefined, after: Machine | undefined, sequence: number): void {
    if (!changesMembership(before, after) && before?.node === after?.node) return;
    for (const uid of [ownerUidOf(before), ownerUidOf(after)]) {
      if (uid && this.isLive(uid)) this.#membershipSequences.set(uid, sequence);
    }
  }
}
