import { UserError } from '../util/errors.js';
import { type Bus, persist } from './bus.js';
import { decodeCommit, readCommits, type StoredCommit } from './commits.js';
import { Follower } from './follow.js';
import { scan } from './scan.js';
import { completeSnapshots, SNAPSHOT_DATA, standInFor } from './snapshots.js';
import { LOG, streamInfo } from './streams.js';

/** A compacted log begins with one stand-in for the commits that are gone, which carries an `image`. */
export function followLog(bus: Bus, handle: (stored: StoredCommit) => void): Follower {
  return new Follower(
    bus,
    LOG,
    0,
    (message) => handle(decodeCommit(message.data, message.seq)),
    async (position) => {
      const standIn = await bridgeGap(bus, position);
      if (standIn) handle(standIn);
      return standIn?.sequence ?? position;
    },
  );
}

/** Reads what the log holds now, as `followLog` would hand it over. Leaving the loop ends the read. */
export async function* replayLog(bus: Bus): AsyncGenerator<StoredCommit> {
  let position = 0;
  for await (const { data, seq, info } of scan(bus, LOG)) {
    const standIn = seq > position + 1 ? await bridgeGap(bus, position) : undefined;
    if (standIn) yield standIn;
    position = standIn?.sequence ?? position;
    if (seq <= position) continue;
    position = seq;
    const { commit } = decodeCommit(data, seq);
    yield { commit, sequence: seq, storedAt: Math.ceil(Number(info.timestampNanos) / 1e6) };
  }
}

/** The reader needs commits that are gone, and what it has folded so far is of no use. */
export class Overtaken extends UserError {}

/** Gives nothing if no commit is missing after `position`: the gap is where an old snapshot was. */
async function bridgeGap(bus: Bus, position: number): Promise<StoredCommit | undefined> {
  const { first_seq } = (await persist(bus, 'read the start of LOG', () => streamInfo(bus.manager, LOG)))
    .state;
  if (first_seq <= position + 1) return undefined;
  const parts = await persist(bus, 'read the snapshot', () => readCommits(bus, SNAPSHOT_DATA));
  const newest = completeSnapshots(parts).at(-1);
  if (!newest)
    throw new UserError(`the log begins at commit ${first_seq}, and has no snapshot of what came before`);
  if (newest.horizon.sequence <= position) return undefined;
  if (position === 0) return standInFor(newest);
  throw new Overtaken(
    `the log was compacted up to commit ${newest.horizon.sequence} while this reader was at ${position}; it must start again`,
  );
}
