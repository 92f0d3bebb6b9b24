// What an object was just before a commit. Only that object's own commits are read for it.
import type { Bus } from '../../../libs/eventlog/bus.js';
import { type StoredCommit, scanCommits } from '../../../libs/eventlog/commits.js';
import { replayLog } from '../../../libs/eventlog/replay.js';
import type { ObjectName } from '../../../libs/eventlog/subjects.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { evolveCommit } from '../../../libs/model/fleet/evolve.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import { isKindName } from '../../../libs/resources/kinds.js';
import { required } from '../../../libs/util/errors.js';

export interface LineageSources {
  fleet: Fleet;
  readCommits(name: ObjectName): AsyncIterable<StoredCommit>;
  replay(): AsyncIterable<StoredCommit>;
}

export function lineageSources(bus: Bus, fleet: Fleet): LineageSources {
  return { fleet, readCommits: (name) => scanCommits(bus, name), replay: () => replayLog(bus) };
}

const isCreation = ({ commit }: StoredCommit) => commit.events[0]?.kind?.$case === 'objectCreated';

/** Takes commits in the order of the log, and none of an object's may be left out once it has begun. */
export class Lineage {
  readonly #sources: LineageSources;
  /** By uid. Undefined where the object has gone, or its beginning is lost. */
  readonly #states = new Map<string, Aggregate | undefined>();
  #atHorizon: Promise<Fleet> | undefined;

  constructor(sources: LineageSources) {
    this.#sources = sources;
  }

  /** Without a read. */
  known({ uid }: ObjectRef): Aggregate | undefined {
    return this.#states.get(uid);
  }

  async before(stored: StoredCommit): Promise<Aggregate | undefined> {
    const object = required(stored.commit.object, 'object');
    if (!this.#states.has(object.uid) && isKindName(object.kind) && !isCreation(stored))
      this.#states.set(object.uid, await this.#lookBack(object, stored.sequence));
    return this.known(object);
  }

  pass(stored: StoredCommit): void {
    const object = required(stored.commit.object, 'object');
    const before = this.known(object);
    if (before || isCreation(stored)) this.#states.set(object.uid, evolveCommit(before, stored.commit).after);
  }

  async #lookBack(object: ObjectRef, upTo: number): Promise<Aggregate | undefined> {
    const { fleet, readCommits } = this.#sources;
    const own: StoredCommit[] = [];
    for await (const stored of readCommits(object)) {
      if (stored.sequence >= upTo) break;
      if (stored.commit.object?.uid === object.uid && !fleet.isVoid(stored.sequence)) own.push(stored);
    }
    const base = own[0] && isCreation(own[0]) ? undefined : await this.#fleetAtHorizon();
    let state = base?.get(object);
    if (base && !state) return undefined;
    for (const { commit, sequence } of own)
      if (sequence > (base?.position ?? 0)) state = evolveCommit(state, commit).after;
    return state;
  }

  /** As a rule this reads only the snapshot with which the log begins. */
  #fleetAtHorizon(): Promise<Fleet> {
    this.#atHorizon ??= (async () => {
      const [past, { sequence }] = [new Fleet(), this.#sources.fleet.horizon];
      if (sequence === 0) return past;
      for await (const stored of this.#sources.replay()) {
        past.apply(stored);
        if (past.position >= sequence) break;
      }
      return past;
    })();
    return this.#atHorizon;
  }
}
