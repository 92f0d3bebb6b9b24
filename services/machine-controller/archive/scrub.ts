import pLimit from 'p-limit';
import type { Bus } from '../../../libs/eventlog/bus.js';
import { LostSinceRead } from '../../../libs/eventlog/losses.js';
import { replayLog } from '../../../libs/eventlog/replay.js';
import { messageOf } from '../../../libs/util/errors.js';
import type { Store } from '../shell/store.js';

const EVERY_MS = 3_600_000;

/**
 * Reads the whole log again every hour, and whenever NATS comes back. Damage behind a running
 * controller would otherwise wait for its next start, by when the good backups may have gone.
 */
export function startScrub(bus: Bus, store: Store): void {
  const inTurn = pLimit(1);
  async function scrub(): Promise<void> {
    try {
      await store.catchUp();
      for await (const { losses } of replayLog(bus))
        if (losses) store.world().fleet.losses.requireFound(losses);
    } catch (error) {
      if (error instanceof LostSinceRead) throw error;
      if (!bus.closed.aborted) bus.log.warn(`cannot check the log now: ${messageOf(error)}`);
    }
  }
  const ask = () => void (inTurn.pendingCount === 0 && inTurn(scrub));
  const timer = setInterval(ask, EVERY_MS).unref();
  bus.closed.addEventListener('abort', () => clearInterval(timer));
  bus.onReconnect(ask);
}
