import type { StoredCommit } from '../../libs/eventlog/commits.js';
import { LogReader } from '../../libs/eventlog/log-reader.js';
import type { Backup_Entry } from '../../libs/gen/drover/v1/oversight.js';
import { UserError } from '../../libs/util/errors.js';

interface Proof {
  /** Those among the entries. */
  snapshotParts: StoredCommit[];
  /** Where the entries should end, if that is known. */
  lastSequence?: number;
  /** Gets the commits as a service would, with stand-ins for a snapshot and for losses. */
  handle(stored: StoredCommit): void;
}

/** Passes the entries on, and reads them as a log on the way. */
export async function* provedEntries(
  entries: AsyncIterable<Backup_Entry>,
  { snapshotParts, lastSequence = 0, handle }: Proof,
): AsyncGenerator<Backup_Entry> {
  const source = {
    // No compaction can overtake the reader of a copy.
    firstSequence: async () => 0,
    snapshotParts: async () => snapshotParts,
    messageAfter: async () => undefined,
  };
  const reader = new LogReader(source, handle);
  let previous = 0;
  for await (const entry of entries) {
    const { sequence, data } = entry;
    if (sequence <= previous) throw new UserError('its commits are out of order');
    previous = sequence;
    if (sequence > reader.position + 1) await reader.bridge(sequence - 1);
    if (sequence > reader.position) reader.take({ seq: sequence, data });
    yield entry;
  }
  await reader.bridge(lastSequence);
}
