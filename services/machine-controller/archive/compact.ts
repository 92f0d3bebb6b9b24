import type { Append } from '../../../libs/eventlog/append.js';
import { FORMAT_VERSION, type StoredCommit } from '../../../libs/eventlog/commits.js';
import { partsOf, SNAPSHOT, SNAPSHOT_DATA, SNAPSHOT_HORIZON } from '../../../libs/eventlog/snapshots.js';
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import { Commit } from '../../../libs/gen/drover/v1/log.js';
import type { Horizon, Snapshot } from '../../../libs/gen/drover/v1/snapshot.js';
import { event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Forgettable } from '../../../libs/model/fleet/forget.js';
import { writeImage } from '../../../libs/model/fleet/image.js';
import { foldUntil } from '../../../libs/runtime/past.js';
import { CONTROLLER } from '../shell/store.js';

interface CompactionPorts {
  /** The live one. */
  fleet: Fleet;
  catchUp(): Promise<void>;
  replay(): AsyncIterable<StoredCommit>;
  append: Append;
  now(): number;
  newId(): string;
  partBytes?: number;
}

/**
 * Sets a horizon at `cutoff`, and appends the fleet as it was there. It removes nothing. Gives no
 * horizon if there was nothing to gain, or another controller got in first.
 */
export async function writeSnapshot(ports: CompactionPorts, cutoff: number): Promise<Horizon | undefined> {
  const { fleet } = ports;
  await ports.catchUp();
  // A snapshot would make the loss look like no loss.
  if (fleet.losses.report) return undefined;
  // Taken before the work, so that the appends fail if another snapshot comes between.
  const [lastHorizon, lastPart] = [fleet.sequenceOf(SNAPSHOT_HORIZON), fleet.sequenceOf(SNAPSHOT_DATA)];
  const compacted = fleet.horizon.sequence;

  let hasHistory = false;
  const past = await foldUntil(ports.replay(), cutoff, ports.now(), ({ object, sequence, losses = [] }) => {
    fleet.losses.requireFound(losses);
    hasHistory ||= sequence > compacted && object.kind !== SNAPSHOT;
  });
  const horizon = { sequence: past.fleet.position, time: past.time };
  if (horizon.sequence === 0 || horizon.sequence < compacted || horizon.time > cutoff) return undefined;
  const unneeded = () =>
    endedInBoth(past.fleet, fleet.forgettable(horizon.sequence, ports.now()), fleet, ports.now());
  if (!hasHistory && isEmpty(unneeded())) return undefined;

  if ((await append(ports, SNAPSHOT_HORIZON, { horizon }, lastHorizon)) === 'conflict') return undefined;
  await ports.catchUp();
  past.fleet.forget(endedInBoth(past.fleet, NOTHING, fleet, ports.now()));
  past.fleet.forget({ ...NOTHING, uids: forgottenSince(past.fleet, fleet) });

  let expected: number | 'conflict' = lastPart;
  if (fleet.losses.report) return undefined;
  const image = writeImage({ ...past.fleet.image(horizon.time), formerNodes: [] });
  for (const part of await partsOf(image, fleet.dispensableAfter(horizon.sequence), ports.partBytes)) {
    expected = await append(ports, SNAPSHOT_DATA, { horizon, part }, expected);
    if (expected === 'conflict') return undefined;
  }
  return horizon;
}

const NOTHING: Forgettable = { launches: [], uids: [], keys: [] };

const isEmpty = ({ launches, uids, keys }: Forgettable) => launches.length + uids.length + keys.length === 0;

/** What the past has no use for, and the present has forgotten or is `about` to forget. */
function endedInBoth(past: Fleet, about: Forgettable, present: Fleet, now: number): Forgettable {
  const going = new Set([...about.launches.map(({ ref }) => ref.name), ...about.uids, ...about.keys]);
  const { launches, uids, keys } = past.forgettable(past.position, now);
  return {
    launches: launches.filter(({ ref }) => going.has(ref.name) || !present.launch(ref.name)),
    uids: uids.filter((uid) => going.has(uid) || !present.tombstone(uid)),
    keys: keys.filter((key) => going.has(key) || !present.knows(key)),
  };
}

/**
 * Tombstones that the past still refers to, but the present has let go. A reader of the snapshot would
 * keep one that has been named again since, and alone take it as proof that an owner was deleted.
 */
function forgottenSince(past: Fleet, present: Fleet): string[] {
  const members = new Set(past.launches().flatMap((launch) => launch.members.map(({ uid }) => uid)));
  const buried = past.image(0).graves.map(({ tombstone }) => tombstone.ref.uid);
  return buried.filter((uid) => !present.tombstone(uid) && !members.has(uid));
}

function append(ports: CompactionPorts, object: ObjectRef, snapshot: Snapshot, expected: number) {
  const commit = Commit.create({
    id: ports.newId(),
    time: ports.now(),
    actor: CONTROLLER,
    cause: { reason: 'compaction' },
    formatVersion: FORMAT_VERSION,
    object,
    events: [{ kind: event('snapshot', snapshot) }],
  });
  return ports.append(commit, object, expected);
}
