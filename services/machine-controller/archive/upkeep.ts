import { setTimeout as sleep } from 'node:timers/promises';
import { appender, readCommits, replayLog } from '../../../libs/eventlog/commits.js';
import { purgeBelow } from '../../../libs/eventlog/purge.js';
import { completeSnapshots, SNAPSHOT_DATA } from '../../../libs/eventlog/snapshots.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { CommandPorts } from '../commands/ports.js';
import { writeSnapshot } from './compact.js';

/** NATS syncs to disk every two minutes. A power cut must not keep a purge and lose its snapshot. */
const SETTLE_MS = 180_000;
const LONGEST_TICK_MS = 60_000;

export interface UpkeepSettings {
  historyRetention: number;
  compactEvery: number;
}

/** Each step finds its work in the log, so a crash needs no recovery and a second controller no lock. */
export function startUpkeep(ports: CommandPorts, settings: UpkeepSettings, stop: AbortSignal): void {
  const { bus, fleet, store, clock, log, newId } = ports;
  const { historyRetention, compactEvery } = settings;
  let triedAt = 0;
  let purgedFor = 0;

  async function snapshot(): Promise<void> {
    if (clock.now() - Math.max(triedAt, fleet.compactedAt) < compactEvery) return;
    triedAt = clock.now();
    const compaction = {
      fleet,
      newId,
      now: () => clock.now(),
      catchUp: () => store.catchUp(),
      replay: () => replayLog(bus),
      append: appender(bus),
    };
    await writeSnapshot(compaction, clock.now() - historyRetention);
  }

  async function purge(): Promise<void> {
    if (purgedFor === fleet.compactedAt) return;
    const settledBy = clock.now() - Math.min(SETTLE_MS, compactEvery);
    const snapshots = completeSnapshots(await readCommits(bus, SNAPSHOT_DATA));
    const settled = snapshots.findLast(({ finishedAt }) => finishedAt <= settledBy);
    if (settled && (await purgeBelow(bus, settled))) purgedFor = settled.finishedAt;
  }

  void (async () => {
    for (;;) {
      await sleep(Math.min(LONGEST_TICK_MS, compactEvery), undefined, { signal: stop }).catch(
        () => 'stopping',
      );
      for (const step of [purge, snapshot]) {
        if (stop.aborted) return;
        await step().catch((error: unknown) => log.warn(`cannot compact the log now: ${messageOf(error)}`));
      }
    }
  })();
}
