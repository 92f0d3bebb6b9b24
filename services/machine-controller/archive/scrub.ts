import pLimit from 'p-limit';
import type { Bus } from '../../../libs/eventlog/bus.js';
import { purgeCheckpoints } from '../../../libs/eventlog/fleet-checkpoints.js';
import { LostSinceRead } from '../../../libs/eventlog/losses.js';
import { replayLog, suspectedLosses } from '../../../libs/eventlog/replay.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Store } from '../shell/store.js';

const EVERY_MS = 3_600_000;
const RETRY_MS = 60_000;

/**
 * Has NATS read the whole log again every hour, whenever it comes back, and at once if the start has
 * skipped commits by a checkpoint. Damage would otherwise be found only after the good backups had gone.
 */
export function startScrub(bus: Bus, store: Store, atOnce: boolean): void {
  const inTurn = pLimit(1);
  async function scrub(): Promise<void> {
    try {
      await store.catchUp();
      const known = store.world().fleet.losses;
      if (known.unknownAmong(await suspectedLosses(bus)).length > 0)
        for await (const { losses } of replayLog(bus)) if (losses) known.requireFound(losses);
      bus.log.debug('checked the whole log');
    } catch (error) {
      if (error instanceof LostSinceRead) {
        // They hold the lost commits, so the next start would not notice.
        await purgeCheckpoints(bus).catch(() => 'that start checks again');
        throw error;
      }
      if (bus.closed.aborted) return;
      bus.log.warn(`cannot check the log now: ${messageOf(error)}`);
      clearTimeout(retry);
      retry = setTimeout(ask, RETRY_MS).unref();
    }
  }
  const ask = () => void (inTurn.pendingCount === 0 && inTurn(scrub));
  let retry: NodeJS.Timeout | undefined;
  const timer = setInterval(ask, EVERY_MS).unref();
  bus.closed.addEventListener('abort', () => clearInterval(timer));
  bus.onReconnect(ask);
  if (atOnce) ask();
}
