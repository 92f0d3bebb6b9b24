import { setTimeout as sleep } from 'node:timers/promises';
import { rethrowIfLost } from '../../../libs/checkpoints/hidden-damage.js';
import { appender } from '../../../libs/eventlog/append.js';
import { readCommits } from '../../../libs/eventlog/commits.js';
import { purgeBelow } from '../../../libs/eventlog/purge.js';
import { replayLog } from '../../../libs/eventlog/replay.js';
import { readServerClock } from '../../../libs/eventlog/server-time.js';
import { completeSnapshots, SNAPSHOT_DATA } from '../../../libs/eventlog/snapshots.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { CommandPorts } from '../shell/command-ports.js';
import { writeSnapshot } from './compact.js';

/**
 * A power cut must not keep a purge and lose its snapshot, even on a user's own server that was left to
 * sync every two minutes. No client can tell such a server from one that syncs each write.
 */
const SETTLE_MS = 180_000;
const LONGEST_TICK_MS = 60_000;

interface UpkeepSettings {
  historyRetention: number;
  compactEvery: number;
}

/** Each step finds its work in the log, so a crash needs no recovery and a second controller no lock. */
export function startUpkeep(ports: CommandPorts, settings: UpkeepSettings, stop: AbortSignal): void {
  const { bus, fleet, store, clock, log, newId } = ports;
  const { historyRetention, compactEvery } = settings;
  let triedAt = 0;
  let purgedFor = 0;
  /** By a snapshot's sequence. The wait is timed here, since its writer's clock may have been wrong. */
  let firstSeen = new Map<number, number>();

  async function snapshot(): Promise<void> {
    // A time far ahead is a wrong clock's, and is not waited for.
    if ([triedAt, fleet.compactedAt].some((time) => Math.abs(clock.now() - time) < compactEvery)) return;
    triedAt = clock.now();
    // What is compacted is gone for good, so the host's clock and the server's must both agree that it is old.
    const now = Math.min(triedAt, Date.now(), (await readServerClock(bus)).time);
    const compaction = {
      fleet,
      newId,
      now: () => now,
      catchUp: () => store.catchUp(),
      replay: () => replayLog(bus),
      append: appender(bus),
    };
    await writeSnapshot(compaction, now - historyRetention);
  }

  async function purge(): Promise<void> {
    if (purgedFor === fleet.compactedAt) return;
    const snapshots = completeSnapshots(await readCommits(bus, SNAPSHOT_DATA));
    const now = performance.now();
    const seenAt = (sequence: number) => firstSeen.get(sequence) ?? now;
    firstSeen = new Map(snapshots.map(({ sequence }) => [sequence, seenAt(sequence)]));
    const wait = Math.min(SETTLE_MS, compactEvery);
    const settled = snapshots.findLast(({ sequence }) => now - seenAt(sequence) >= wait);
    if (!settled || !fleet.losses.allowPurgeBelow(settled)) return;
    if (await purgeBelow(bus, settled)) purgedFor = settled.finishedAt;
  }

  void (async () => {
    for (;;) {
      await sleep(Math.min(LONGEST_TICK_MS, compactEvery), undefined, { signal: stop }).catch(
        () => 'stopping',
      );
      for (const step of [purge, snapshot]) {
        if (stop.aborted) return;
        await step().catch(async (error: unknown) => {
          await rethrowIfLost(bus, error);
          log.warn(`cannot compact the log now: ${messageOf(error)}`);
        });
      }
    }
  })();
}
