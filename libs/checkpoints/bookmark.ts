import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { type CheckpointName, intervalFor, type Owner, type Series } from '../eventlog/checkpoint-list.js';
import { FORMAT_VERSION, type StoredCommit } from '../eventlog/commits.js';
import type { Content } from '../eventlog/fleet-checkpoints.js';
import { snapshotIn } from '../eventlog/snapshots.js';
import { escapeToken } from '../eventlog/subjects.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { IMAGE_VERSION } from '../model/fleet/image.js';
import { modeOf } from '../model/fleet/mode.js';
import { CLOCK_TOLERANCE_MS } from '../runtime/past.js';
import { PACKAGE_ROOT } from '../util/package-root.js';

const { version } = createRequire(PACKAGE_ROOT)('./package.json');

/** Raise the last number when a checkpoint's content changes between two releases. */
export const CHECKPOINT_VERSION = escapeToken(
  [...version.split('.'), FORMAT_VERSION, IMAGE_VERSION, 2].join('-'),
);

export function seriesOf(fleet: Fleet): Series {
  const logId = escapeToken(fleet.log()?.logId ?? '');
  return { version: CHECKPOINT_VERSION, logId, epoch: modeOf(fleet).restore?.epoch ?? 0 };
}

/** Follows a fold of the log, and makes its checkpoints. */
export class Bookmark {
  /** The last commit that some checkpoint includes. */
  savedUpTo = 0;
  readonly #fleet: Fleet;
  readonly #now: () => number;
  readonly #every: number | undefined;
  #time = 0;
  #latestTime = 0;
  /** Empty while the last commit could not vouch for a checkpoint. */
  #commitId = '';

  constructor(fleet: Fleet, now: () => number, every?: number) {
    this.#fleet = fleet;
    this.#now = now;
    this.#every = every;
  }

  /** Takes every commit, after the fleet. */
  note({ commit, sequence, storedAt = commit.time, checkpoint }: StoredCommit): void {
    if (checkpoint) this.savedUpTo = sequence;
    // As in a fold of the past, a time that is still to come is a wrong clock's.
    const [time, now] = [Math.min(commit.time, storedAt), this.#now() + CLOCK_TOLERANCE_MS];
    if (time <= now) this.#time = this.#time > now ? time : Math.max(this.#time, time);
    this.#latestTime = Math.max(this.#latestTime, checkpoint?.latestTime ?? commit.time);
    // A part is purged early, and the gaps among commits of format 1 are proved by what came before them.
    const isLasting = !snapshotIn(commit)?.part;
    const needsPast = commit.formatVersion < 2 && this.#fleet.horizon.sequence > 0;
    this.#commitId = isLasting && !needsPast ? commit.id : '';
  }

  get interval(): number {
    return intervalFor(this.#fleet.count('Machine'), this.#every);
  }

  get isDue(): boolean {
    const { position, horizon } = this.#fleet;
    return this.#commitId !== '' && position - Math.max(this.savedUpTo, horizon.sequence) >= this.interval;
  }

  /** Takes a few milliseconds: the sections are encoded as they are read. Without `own`, it is for the past only. */
  take(owner: Owner, own?: Iterable<Uint8Array>): [CheckpointName, Content<Iterable<Uint8Array>>] {
    const fleet = this.#fleet;
    const { shelf, ...ofFleet } = fleet.save();
    const name = {
      ...seriesOf(fleet),
      owner,
      sequence: fleet.position,
      time: Math.ceil(this.#time),
      machines: fleet.count('Machine'),
      writtenAt: Math.round(this.#now()),
      id: randomUUID().slice(0, 8),
    };
    const facts = { commitId: this.#commitId, latestTime: this.#latestTime, imageVersion: IMAGE_VERSION };
    return [name, { ...facts, sections: own ? { ...ofFleet, shelf, own } : ofFleet }];
  }
}
