// What an object was just before a commit. Only its own commits are read for it, and at times its set's.
import { pastCheckpoints, replayPast } from '../../../libs/checkpoints/read.js';
import type { Bus } from '../../../libs/eventlog/bus.js';
import { type StoredCommit, scanCommits } from '../../../libs/eventlog/commits.js';
import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Commit } from '../../../libs/gen/drover/v1/log.js';
import { digestOf } from '../../../libs/model/common/shared-json.js';
import { evolveCommit } from '../../../libs/model/fleet/evolve.js';
import { baseIn, expand, likenessIn } from '../../../libs/model/fleet/expand.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { isKindName } from '../../../libs/resources/kinds.js';
import { required } from '../../../libs/util/errors.js';

export interface LineageSources {
  fleet: Fleet;
  /** At least those after that sequence. */
  readCommits(name: ObjectName, after?: number): AsyncIterable<StoredCommit>;
  /** May begin with a checkpoint up to that sequence. */
  replay(upTo: number): AsyncIterable<StoredCommit>;
  /** The sequence of the last checkpoint below this one. */
  checkpointBefore?(sequence: number): Promise<number | undefined>;
}

export function lineageSources(bus: Bus, fleet: Fleet): LineageSources {
  return {
    fleet,
    readCommits: (name, after) => scanCommits(bus, name, after),
    replay: (upTo) => replayPast(bus, fleet, ({ sequence }) => sequence <= upTo),
    checkpointBefore: async (next) =>
      (await pastCheckpoints(bus, fleet)).findLast(({ sequence }) => sequence < next)?.sequence,
  };
}

const isCreation = ({ commit }: StoredCommit) => commit.events[0]?.kind?.$case === 'objectCreated';

/** Takes commits in the order of the log, and none of an object's may be left out once it has begun. */
export class Lineage {
  readonly #sources: LineageSources;
  /** By uid. Undefined where the object has gone, or its beginning is lost. */
  readonly #states = new Map<string, Aggregate | undefined>();
  /** By digest: those that the sets in `#setsRead` have had since the base. */
  readonly #templates = new Map<string, object>();
  readonly #setsRead = new Set<string>();
  /** The sequence of the first commit that it was given. */
  #first: number | undefined;
  /** The horizon, or the last checkpoint before the first commit. */
  #baseAt: number | undefined;
  #base: Promise<Fleet> | undefined;

  constructor(sources: LineageSources) {
    this.#sources = sources;
  }

  /** Without a read. */
  known({ uid }: ObjectRef): Aggregate | undefined {
    return this.#states.get(uid);
  }

  async before(stored: StoredCommit): Promise<Aggregate | undefined> {
    this.#first ??= stored.sequence;
    const object = required(stored.commit.object, 'object');
    if (!this.#states.has(object.uid) && isKindName(object.kind) && !isCreation(stored))
      this.#states.set(object.uid, await this.#lookBack(object, stored.sequence));
    return this.known(object);
  }

  async pass(stored: StoredCommit): Promise<void> {
    this.#first ??= stored.sequence;
    const object = required(stored.commit.object, 'object');
    const before = this.known(object);
    if (before || isCreation(stored)) this.#states.set(object.uid, await this.#evolve(before, stored.commit));
  }

  async #evolve(before: Aggregate | undefined, commit: Commit): Promise<Aggregate | undefined> {
    const like = likenessIn(commit);
    const template = like?.source && (await this.#templateOf(like.source, like.digest));
    const whole = expand(commit, () => template);
    return whole && evolveCommit(before, whole).after;
  }

  async #templateOf(set: ObjectRef, digest: string): Promise<object | undefined> {
    const note = (state: Aggregate | undefined) => {
      const template = baseIn(state);
      if (template) this.#templates.set(digestOf(template), template);
    };
    note(this.#sources.fleet.get(set));
    if (!this.#templates.has(digest) && !this.#setsRead.has(set.uid)) {
      this.#setsRead.add(set.uid);
      await this.#lookBack(set, Number.POSITIVE_INFINITY, note);
    }
    return this.#templates.get(digest);
  }

  /** `passed` gets each state on the way. */
  async #lookBack(
    object: ObjectRef,
    upTo: number,
    passed?: (state: Aggregate | undefined) => void,
  ): Promise<Aggregate | undefined> {
    const { fleet, readCommits, checkpointBefore } = this.#sources;
    this.#baseAt ??= (await checkpointBefore?.(this.#first ?? 0)) ?? fleet.horizon.sequence;
    const own: StoredCommit[] = [];
    for await (const stored of readCommits(object, this.#baseAt)) {
      if (stored.sequence >= upTo) break;
      if (stored.commit.object?.uid === object.uid && !fleet.isVoid(stored.sequence)) own.push(stored);
    }
    const base = own[0] && isCreation(own[0]) ? undefined : await this.#fleetAt(this.#baseAt);
    let state = base?.get(object);
    if (base && !state) return undefined;
    passed?.(state);
    for (const { commit } of own.filter(({ sequence }) => sequence > (base?.position ?? 0))) {
      state = await this.#evolve(state, commit);
      passed?.(state);
    }
    return state;
  }

  /** As a rule this reads only a checkpoint, or the snapshot with which the log begins. */
  #fleetAt(sequence: number): Promise<Fleet> {
    this.#base ??= (async () => {
      const past = new Fleet();
      if (sequence === 0) return past;
      for await (const stored of this.#sources.replay(sequence)) {
        past.apply(stored);
        if (past.position >= sequence) break;
      }
      return past;
    })();
    return this.#base;
  }
}
