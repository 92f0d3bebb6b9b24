import { Commit } from '../gen/drover/v1/log.js';
import { messageOf, UserError } from '../util/errors.js';
import type { Bus } from './bus.js';
import { scan } from './scan.js';
import { LOG } from './streams.js';
import { keyOf, type ObjectName } from './subjects.js';

export const FORMAT_VERSION = 1;

export interface StoredCommit {
  commit: Commit;
  sequence: number;
  /** By the server's clock. Only `replayLog` gives it. */
  storedAt?: number;
  /** Only on the stand-in for all commits up to `sequence`, with which a compacted log begins: their result. */
  image?: { version: number; json: string };
}

export const subjectOf = (object: ObjectName) => `log.${keyOf(object)}`;

/** Asks the stream's leader, never a replica that may be behind. */
export async function commitAfter(
  bus: Bus,
  object: ObjectName,
  sequence: number,
): Promise<StoredCommit | undefined> {
  const query = { seq: sequence + 1, next_by_subj: subjectOf(object) };
  const message = await bus.manager.streams.getMessage(LOG, query);
  return message ? decodeCommit(message.data, message.seq) : undefined;
}

export async function readCommits(bus: Bus, object: ObjectName): Promise<StoredCommit[]> {
  const commits: StoredCommit[] = [];
  for (;;) {
    const next = await commitAfter(bus, object, commits.at(-1)?.sequence ?? 0);
    if (!next) return commits;
    commits.push(next);
  }
}

/** As `readCommits`, but quicker where a name has thousands. */
export async function* scanCommits(bus: Bus, object: ObjectName): AsyncGenerator<StoredCommit> {
  for await (const { data, seq } of scan(bus, LOG, { subject: subjectOf(object) }))
    yield decodeCommit(data, seq);
}

/** Skipping a commit would give a wrong picture of the fleet, so one that cannot be read is fatal. */
export function decodeCommit(data: Uint8Array, sequence: number): StoredCommit {
  let commit: Commit;
  try {
    commit = Commit.decode(data);
  } catch (error) {
    throw new UserError(`commit ${sequence} in the log cannot be decoded: ${messageOf(error)}`);
  }
  if (commit.formatVersion > FORMAT_VERSION || commit.events.some((event) => !event.kind)) {
    throw new UserError(`commit ${sequence} in the log was written by a newer Drover; upgrade to read it`);
  }
  if (!commit.object) throw new UserError(`commit ${sequence} in the log names no object`);
  return { commit, sequence };
}
