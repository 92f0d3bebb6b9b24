// Chooses the checkpoint that a read of the log begins with. Whatever goes wrong, the log alone will do.
import type { Bus } from '../eventlog/bus.js';
import { isFinished, isOf, isWhole, type Listed, type Owner } from '../eventlog/checkpoint-list.js';
import { type StoredCommit, scanCommits } from '../eventlog/commits.js';
import { listCheckpoints, readCheckpoint } from '../eventlog/fleet-checkpoints.js';
import { beginsEpoch } from '../eventlog/losses.js';
import { replayLog } from '../eventlog/replay.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { MODE } from '../model/oversight/state.js';
import { messageOf } from '../util/errors.js';
import { CHECKPOINT_VERSION, seriesOf } from './bookmark.js';

const MOST_TRIES = 3;

/** For a start. `choose` gets the candidates oldest first, and the last that it gives is tried first. */
export async function checkpointToResume(
  bus: Bus,
  owner: Owner,
  choose = (candidates: Listed[]) => candidates,
): Promise<StoredCommit | undefined> {
  const fits = (each: Listed) => each.owner === owner && each.version === CHECKPOINT_VERSION && isWhole(each);
  const standIn = await lastReadable(bus, choose((await listOrNone(bus)).filter(fits)), async (each) => {
    // It would hold commits that other processes have found lost.
    for await (const { commit } of scanCommits(bus, MODE, each.sequence))
      if (beginsEpoch(commit)) throw new Error('the log has since been restored, or found damaged');
    return readCheckpoint(bus, each, true);
  });
  if (standIn) bus.log.info(`starting from the checkpoint at commit ${standIn.sequence}`);
  return standIn;
}

/** Those that show the past of this fleet, oldest first. */
export async function pastCheckpoints(bus: Bus, present: Fleet): Promise<Listed[]> {
  const all = (await listOrNone(bus)).filter(isOf(seriesOf(present)));
  return all.filter(
    (each) =>
      each.owner === 'machine-controller' && isFinished(each) && each.sequence > present.horizon.sequence,
  );
}

/**
 * Reads the log from the last checkpoint that `fits`. The fleet that this gives shows every object as the
 * whole log would, but lacks what was on the shelf, so nothing may be decided on it.
 */
export async function* replayPast(
  bus: Bus,
  present: Fleet,
  fits: (checkpoint: Listed) => boolean,
): AsyncGenerator<StoredCommit> {
  const candidates = (await pastCheckpoints(bus, present)).filter(fits);
  yield* replayLog(bus, await lastReadable(bus, candidates, (each) => readCheckpoint(bus, each, false)));
}

/** For a fold that stops after the time `until`. */
export const replayUntil = (bus: Bus, present: Fleet) => (until: number) =>
  replayPast(bus, present, ({ time }) => time <= until);

function listOrNone(bus: Bus): Promise<Listed[]> {
  return listCheckpoints(bus).catch((error: unknown) => {
    bus.log.warn(`cannot list the checkpoints: ${messageOf(error)}`);
    return [];
  });
}

async function lastReadable(bus: Bus, candidates: Listed[], read: (each: Listed) => Promise<StoredCommit>) {
  for (const each of candidates.slice(-MOST_TRIES).reverse()) {
    try {
      return await read(each);
    } catch (error) {
      bus.log.warn(`ignoring the checkpoint at commit ${each.sequence}: ${messageOf(error)}`);
    }
  }
  return undefined;
}
