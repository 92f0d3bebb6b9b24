import { decodeCommit } from '../../../libs/eventlog/commits.js';
import { readMessages } from '../../../libs/eventlog/log-reader.fixture.js';
import { completeSnapshots, SNAPSHOT_DATA } from '../../../libs/eventlog/snapshots.js';
import { keyOf } from '../../../libs/eventlog/subjects.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import { Fleet } from '../../../libs/model/fleet/fleet.js';
import { foldUntil } from '../../../libs/runtime/past.js';
import { objectView } from '../../../libs/views/object.js';
import { Story } from '../shell/story.fixture.js';
import { writeSnapshot } from './compact.js';

export class Crash extends Error {}

export const plain = (value) => JSON.parse(JSON.stringify(value));

export const served = (fleet: Fleet) =>
  plain(fleet.everything().flatMap((each) => objectView(fleet, each) ?? []));

/** A story whose commits are kept, and can be compacted and replayed. `fleet` follows them live. */
export class MemoryLog extends Story {
  /** What the fleet would be if the log were never compacted. */
  whole = new Fleet();
  commits = [];
  #last = 0;

  override commit(object, events, basis = this.fleet.position) {
    if (!events?.length) return events;
    const stored = this.#store(
      Commit.fromPartial({ object, basis, time: this.now, events: events.map((kind) => ({ kind })) }),
    );
    if (!this.fleet.isVoid(stored.sequence)) this.whole.apply(stored);
    return events;
  }

  /** `meanwhile` runs before each of the compaction's appends. */
  snapshot(cutoff: number, meanwhile: () => unknown = () => {}, partBytes = 1200) {
    const append = async (commit, object, expected) => {
      await meanwhile();
      return expected === this.fleet.sequenceOf(object) ? this.#store(commit).sequence : 'conflict';
    };
    const ports = { fleet: this.fleet, append, replay: () => this.replay(), partBytes };
    return writeSnapshot(
      { ...ports, catchUp: async () => {}, now: () => this.now, newId: () => 'id' },
      cutoff,
    );
  }

  cutHead() {
    const horizon = this.#newest()?.horizon.sequence ?? 0;
    this.commits = this.commits.filter(({ sequence }) => sequence > horizon);
  }

  dropOldSnapshots() {
    const first = this.#newest()?.sequence ?? 0;
    this.commits = this.commits.filter((each) => !isPart(each) || each.sequence >= first);
  }

  /** Lets `days` pass, and compacts all that came before. */
  async age(days = 31) {
    const cutoff = this.now;
    this.now += days * 24 * 3_600_000;
    const horizon = await this.snapshot(cutoff);
    this.cutHead();
    this.dropOldSnapshots();
    return horizon;
  }

  async *replay() {
    const messages = this.commits.map(({ commit, sequence }) => ({
      seq: sequence,
      data: Commit.encode(commit).finish(),
    }));
    yield* await readMessages(messages);
  }

  async restarted(until = Number.POSITIVE_INFINITY) {
    return (await foldUntil(this.replay(), until)).fleet;
  }

  #newest() {
    return completeSnapshots(this.commits.filter(isPart)).at(-1);
  }

  #store(commit) {
    const stored = decodeCommit(Commit.encode(commit).finish(), ++this.#last);
    this.commits.push(stored);
    this.fleet.apply(stored);
    return stored;
  }
}

const isPart = ({ commit }) => keyOf(commit.object) === keyOf(SNAPSHOT_DATA);
