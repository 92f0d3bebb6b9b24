// What a backup becomes as a log. Nothing here touches the log that it replaces.
import { randomUUID } from 'node:crypto';
import { decodeCommit, FORMAT_VERSION, type StoredCommit, subjectOf } from '../../libs/eventlog/commits.js';
import { SNAPSHOT_DATA } from '../../libs/eventlog/snapshots.js';
import type { ObjectRef } from '../../libs/gen/drover/v1/cloud.js';
import { Commit, type LogStarted } from '../../libs/gen/drover/v1/log.js';
import type { Backup_Entry } from '../../libs/gen/drover/v1/oversight.js';
import type { Loss } from '../../libs/gen/drover/v1/oversight_log.js';
import { type DomainEvent, event } from '../../libs/model/common/events.js';
import { Fleet } from '../../libs/model/fleet/fleet.js';
import { modeOf, recordDamage } from '../../libs/model/fleet/mode.js';
import { LOG_ITSELF, MODE, oversightEvent } from '../../libs/model/oversight/state.js';
import { UserError } from '../../libs/util/errors.js';
import type { BackupContent } from '../backup-file/backup-body.js';
import { provedEntries } from '../backup-file/proved-entries.js';

/** A backup, and where it ends. */
interface Ended {
  backup: BackupContent;
  position: number;
  lastCommitAt: number;
}

interface Folded extends Ended {
  fleet: Fleet;
}

/** It lacks the fleet, whose memory the rest of a restore can then use. */
export interface Replayed extends Ended {
  log: LogStarted & { ref: ObjectRef };
  /** The log's, or the higher one that damage gave it. */
  epoch: number;
  machineSets: number;
  machines: number;
  damage: string | undefined;
}

/** Reads every commit as the services will. `lastSequence` is where the log ended, if that is known. */
export async function foldBackup(backup: BackupContent, lastSequence = 0): Promise<Folded> {
  const fleet = new Fleet();
  let lastCommitAt = 0;
  await readAsLog(backup, lastSequence, (stored) => {
    lastCommitAt = Math.max(lastCommitAt, fleet.apply(stored).commit.time);
  });
  return { backup, fleet, position: fleet.position, lastCommitAt };
}

/** Folds only what can raise the epoch, so that the fleet is not in memory. */
export async function epochIn(backup: BackupContent): Promise<number> {
  const fleet = new Fleet();
  await readAsLog(backup, 0, (stored) => {
    const kind = stored.commit.object?.kind;
    if (stored.image || kind === LOG_ITSELF.kind || kind === MODE.kind) fleet.apply(stored);
  });
  return epochOf(fleet);
}

/** Damage raises it too. */
const epochOf = (fleet: Fleet) => Math.max(fleet.log()?.epoch ?? 0, modeOf(fleet).restore?.epoch ?? 0);

async function readAsLog(
  backup: BackupContent,
  lastSequence: number,
  handle: (stored: StoredCommit) => void,
): Promise<void> {
  const snapshotParts: StoredCommit[] = [];
  for await (const { subject, data, sequence } of backup.entries())
    if (subject === subjectOf(SNAPSHOT_DATA)) snapshotParts.push(decodeCommit(data, sequence));
  for await (const _ of provedEntries(backup.entries(), { snapshotParts, lastSequence, handle }));
}

/** Refuses a backup that the services cannot use. */
export async function replayBackup(backup: BackupContent): Promise<Replayed> {
  const { fleet, ...ended } = await foldBackup(backup);
  const started = fleet.everything().find((aggregate) => aggregate.type === 'log');
  if (!started && !fleet.losses.any) throw new UserError('it holds no log that a controller has started');
  const log = started?.state ?? { ref: LOG_ITSELF, logId: randomUUID(), epoch: 0 };
  return {
    ...ended,
    log,
    epoch: epochOf(fleet),
    machineSets: fleet.count('MachineSet'),
    machines: fleet.count('Machine'),
    damage: fleet.losses.report,
  };
}

/** The backup's own entries, and after them the commits that raise the epoch and hold every write. */
export function restoredEntries(replayed: Replayed, epoch: number, now: number): AsyncIterable<Backup_Entry> {
  const { backup, log } = replayed;
  return followedBy(replayed, now, [
    [log.ref, event('logStarted', { logId: log.logId, epoch })],
    [MODE, oversightEvent({ $case: 'logRestored', value: { backupTakenAt: backup.takenAt, epoch } })],
  ]);
}

/** The new files will not show what was lost from the end, so every loss is recorded first. */
export function repairedEntries(folded: Folded, lostEnds: Loss[], now: number): AsyncIterable<Backup_Entry> {
  const { fleet } = folded;
  const events = recordDamage([...fleet.losses.unrecorded, ...lostEnds], fleet, now);
  return followedBy(
    folded,
    now,
    events.map((each) => [MODE, each]),
  );
}

async function* followedBy(
  { backup, position, lastCommitAt }: Ended,
  now: number,
  additions: [ObjectRef, DomainEvent][],
): AsyncGenerator<Backup_Entry> {
  yield* backup.entries();
  for (const [index, [object, kind]] of additions.entries()) {
    const commit = Commit.create({
      id: randomUUID(),
      // Whatever the two hosts' clocks say, all of the backup must count as earlier.
      time: Math.max(now, lastCommitAt),
      actor: 'drover restore',
      cause: { reason: 'restore' },
      formatVersion: FORMAT_VERSION,
      basis: position,
      object,
      events: [{ kind }],
    });
    yield {
      sequence: position + index + 1,
      subject: subjectOf(object),
      data: Commit.encode(commit).finish(),
    };
  }
}
