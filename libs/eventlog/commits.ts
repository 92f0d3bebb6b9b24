import { Commit, type Event } from '../gen/drover/v1/log.js';
import type { Loss } from '../gen/drover/v1/oversight_log.js';
import { UserError } from '../util/errors.js';
import type { Bus } from './bus.js';
import { standInForLosses } from './losses.js';
import { messageAfter, scan } from './scan.js';
import { LOG } from './streams.js';
import { keyOf, type ObjectName } from './subjects.js';

/** Raise it in any release that adds to what a commit can say or mean, so that older readers stop. */
export const FORMAT_VERSION = 2;

export interface StoredCommit {
  commit: Commit;
  sequence: number;
  /** By the server's clock. */
  storedAt?: number;
  /** Only on the stand-in for all commits up to `sequence`, with which a compacted log begins: their result. */
  image?: { version: number; data: Uint8Array };
  /** Beside `image`, where that is from a checkpoint and not from a snapshot. */
  checkpoint?: { commitId: string; latestTime: number; fleet: SavedFleet; own?: Uint8Array };
  /** Only on the stand-in for commits that damage has taken. */
  losses?: Loss[];
}

/** What a fleet holds besides its image. */
export interface SavedFleet {
  progress: Uint8Array;
  shelf?: Uint8Array;
}

export const subjectOf = (object: ObjectName) => `log.${keyOf(object)}`;

export async function commitAfter(
  bus: Bus,
  object: ObjectName,
  sequence: number,
): Promise<StoredCommit | undefined> {
  const message = await messageAfter(bus, LOG, sequence, subjectOf(object));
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
export async function* scanCommits(bus: Bus, object: ObjectName, after = 0): AsyncGenerator<StoredCommit> {
  for await (const { data, seq } of scan(bus, LOG, { subject: subjectOf(object), after }))
    yield decodeCommit(data, seq);
}

type Known = NonNullable<Event['kind']>;
type Family = { [Each in Known as 'kind' extends keyof Each['value'] ? Each['$case'] : never]: true };

/** The events that hold one of several of their own. A new one that is left out does not compile. */
const FAMILIES: Family = {
  rollout: true,
  network: true,
  oversight: true,
  autoscaler: true,
  removal: true,
  offerings: true,
};

/** The decoder passes over a case that it does not know, and leaves `kind` unset. */
function isKnown({ kind }: Event): boolean {
  if (!kind) return false;
  return !(kind.$case in FAMILIES) || ('kind' in kind.value && kind.value.kind !== undefined);
}

function decode(data: Uint8Array): Commit | undefined {
  try {
    return Commit.decode(data);
  } catch {
    return undefined;
  }
}

/** Bytes that are no commit count as a loss. One from a newer Drover is fatal, since no review could show what it says. */
export function decodeCommit(data: Uint8Array, sequence: number): StoredCommit {
  const commit = decode(data);
  if (!commit?.object) return standInForLosses([{ first: sequence, last: sequence }], sequence);
  if (commit.formatVersion > FORMAT_VERSION || !commit.events.every(isKnown)) {
    throw new UserError(`commit ${sequence} in the log was written by a newer Drover; upgrade to read it`);
  }
  return { commit, sequence };
}
