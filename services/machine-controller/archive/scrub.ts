import pLimit from 'p-limit';
import { requireOnlyLosses, rethrowIfLost } from '../../../libs/checkpoints/hidden-damage.js';
import type { Bus } from '../../../libs/eventlog/bus.js';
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
      await requireOnlyLosses(bus, store.world().fleet.losses);
      bus.log.debug('checked the whole log');
    } catch (error) {
      await rethrowIfLost(bus, error);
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
