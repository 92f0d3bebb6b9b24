import type { Bus } from './bus.js';
import { subjectOf } from './commits.js';
import { type CompleteSnapshot, SNAPSHOT_DATA } from './snapshots.js';
import { LOG, streamInfo } from './streams.js';

/**
 * Removes the commits that the snapshot stands for, and older snapshots. It is safe to repeat, and to
 * stop halfway. While a connected reader still needs those commits, or the disk is full, it does nothing
 * and gives false.
 */
export async function purgeBelow(bus: Bus, { horizon, sequence }: CompleteSnapshot): Promise<boolean> {
  // NATS rewrites the first block that stays in place, and loses its commits if that write fails.
  if (await bus.store.checkDisk()) return false;
  const { streams, consumers } = bus.manager;
  if ((await streamInfo(bus.manager, LOG)).state.first_seq <= horizon.sequence) {
    // Only a courtesy, which saves a slow reader a restart.
    for await (const { delivered, num_pending, config } of consumers.list(LOG)) {
      const isOwn = /^(follow|scan)-/.test(config.name ?? '') && !config.filter_subject;
      if (isOwn && num_pending > 0 && delivered.stream_seq < horizon.sequence) return false;
    }
    await streams.purge(LOG, { seq: horizon.sequence + 1 });
  }
  const filter = subjectOf(SNAPSHOT_DATA);
  const oldest = await streams.getMessage(LOG, { seq: 1, next_by_subj: filter } as { seq: number });
  if (oldest && oldest.seq < sequence) await streams.purge(LOG, { filter, seq: sequence });
  return true;
}
