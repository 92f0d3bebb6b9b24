import type { Bus } from '../../libs/eventlog/bus.js';
import { readCommits, subjectOf } from '../../libs/eventlog/commits.js';
import { lostEnd, readLogEnd } from '../../libs/eventlog/log-end.js';
import { describeDamage, Losses } from '../../libs/eventlog/losses.js';
import { messageAfter, scan } from '../../libs/eventlog/scan.js';
import { SNAPSHOT_DATA } from '../../libs/eventlog/snapshots.js';
import { LOG, streamInfo } from '../../libs/eventlog/streams.js';
import { UserError } from '../../libs/util/errors.js';
import type { BackupContent } from './backup-body.js';
import { measureBackup } from './backup-file.js';
import { provedEntries } from './proved-entries.js';

const TRIES = 10;

export interface LogCopy extends BackupContent {
  lastSequence: number;
}

/** What can be read of the log up to its present end. It reads nothing yet. */
export async function copyLog(bus: Bus, mode = ''): Promise<LogCopy> {
  const takenAt = Date.now();
  const lastSequence = (await streamInfo(bus.manager, LOG)).state.last_seq;
  async function* entries() {
    for await (const { seq: sequence, subject, data } of scan(bus, LOG)) {
      if (sequence > lastSequence) return;
      yield { sequence, subject, data };
    }
  }
  return { takenAt, mode, lastSequence, entries };
}

/** A copy of a whole log, whatever is appended or compacted meanwhile. A damaged one must not pass for a backup. */
export async function copyWholeLog(bus: Bus, mode = '') {
  const end = await readLogEnd(bus);
  const lost = end && (await lostEnd(bus, end));
  if (lost) throw refusal(describeDamage([lost]));
  for (let tries = 0; tries < TRIES; tries++) {
    const purged = await purgedSoFar(bus);
    const copy = await copyLog(bus, mode);
    const { damage, ...measured } = await measure(bus, copy);
    if (purged !== (await purgedSoFar(bus))) continue;
    if (damage) throw refusal(damage);
    return { copy, ...measured };
  }
  throw new UserError('the log was compacted during every try to copy it; try again');
}

async function measure(bus: Bus, copy: LogCopy) {
  const { lastSequence } = copy;
  const parts = await readCommits(bus, SNAPSHOT_DATA);
  const snapshotParts = parts.filter(({ sequence }) => sequence <= lastSequence);
  const losses = new Losses();
  let commits = 0;
  async function* entries() {
    const proof = { snapshotParts, lastSequence, handle: losses.note.bind(losses) };
    for await (const entry of provedEntries(copy.entries(), proof)) {
      commits++;
      yield entry;
    }
  }
  const header = await measureBackup({ ...copy, entries });
  return { header, commits, damage: losses.report };
}

/** Changes with every purge. */
async function purgedSoFar(bus: Bus): Promise<string> {
  const { first_seq } = (await streamInfo(bus.manager, LOG)).state;
  return `${first_seq} ${(await messageAfter(bus, LOG, 0, subjectOf(SNAPSHOT_DATA)))?.seq}`;
}

const refusal = (damage: string) =>
  new UserError(`${damage}. Confirm that with "drover restore --confirm", or restore an earlier backup`);
