// What a backup becomes as a log. Nothing here touches the log that it replaces.
import { randomUUID } from 'node:crypto';
import { decodeCommit, FORMAT_VERSION, subjectOf } from '../../libs/eventlog/commits.js';
import { completeSnapshots, SNAPSHOT, standInFor } from '../../libs/eventlog/snapshots.js';
import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import { Commit, type LogStarted } from '../../libs/gen/drover/v1/log.js';
import type { Backup, Backup_Entry } from '../../libs/gen/drover/v1/oversight.js';
import { type DomainEvent, event } from '../../libs/model/events.js';
import { Fleet } from '../../libs/model/fleet.js';
import { MODE, oversightEvent } from '../../libs/model/oversight.js';
import { UserError } from '../../libs/util/errors.js';

const EPOCHS_BEGIN = Date.UTC(2026, 0, 1);

export interface Replayed {
  backup: Backup;
  fleet: Fleet;
  log: LogStarted & { ref: ObjectRef };
  lastCommitAt: number;
}

/** Reads every commit as the services will, so that a backup which they cannot use is refused first. */
export async function replayBackup(backup: Backup): Promise<Replayed> {
  const commits = backup.entries.map(({ data, sequence }) => decodeCommit(data, sequence));
  if (commits.some(({ sequence }, index) => sequence <= (commits[index - 1]?.sequence ?? 0)))
    throw new UserError('its commits are out of order');
  const fleet = new Fleet();
  if (commits[0] && commits[0].sequence > 1) {
    const snapshot = completeSnapshots(commits.filter(({ commit }) => commit.object?.kind === SNAPSHOT)).at(
      -1,
    );
    if (!snapshot) throw new UserError('it lacks the first commits, and has no snapshot of them');
    fleet.apply(await standInFor(snapshot));
  }
  for (const stored of commits) if (stored.sequence > fleet.position) fleet.apply(stored);
  const started = fleet.everything().find((aggregate) => aggregate.type === 'log');
  if (!started) throw new UserError('it holds no log that a controller has started');
  const lastCommitAt = commits.reduce((latest, { commit }) => Math.max(latest, commit.time), 0);
  return { backup, fleet, log: started.state, lastCommitAt };
}

/** The clock sets apart two restores of one backup, which may know nothing of each other. */
export function nextEpoch(known: number[], now: number): number {
  return Math.max(Math.floor((now - EPOCHS_BEGIN) / 1000), ...known.map((epoch) => epoch + 1));
}

/** The backup's own entries, and after them the commits that raise the epoch and hold every write. */
export function restoredEntries(replayed: Replayed, epoch: number, now: number): Backup_Entry[] {
  const { backup, fleet, log, lastCommitAt } = replayed;
  const entry = (offset: number, object: ObjectRef, kind: DomainEvent): Backup_Entry => {
    const commit = Commit.create({
      id: randomUUID(),
      // Whatever the two hosts' clocks say, all of the backup must count as earlier.
      time: Math.max(now, lastCommitAt),
      actor: 'drover restore',
      cause: { reason: 'restore' },
      formatVersion: FORMAT_VERSION,
      basis: fleet.position,
      object,
      events: [{ kind }],
    });
    return {
      sequence: fleet.position + offset,
      subject: subjectOf(object),
      data: Commit.encode(commit).finish(),
    };
  };
  return [
    ...backup.entries,
    entry(1, log.ref, event('logStarted', { logId: log.logId, epoch })),
    entry(2, MODE, oversightEvent({ $case: 'logRestored', value: { backupTakenAt: backup.takenAt, epoch } })),
  ];
}
