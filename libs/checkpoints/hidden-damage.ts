// A start from a checkpoint reads none of the commits before it, and so misses any damage to them.
import type { Bus } from '../eventlog/bus.js';
import { scanCommits } from '../eventlog/commits.js';
import { purgeCheckpoints } from '../eventlog/fleet-checkpoints.js';
import { Losses, LostSinceRead, lossesRecordedBy } from '../eventlog/losses.js';
import { replayLog, suspectedLosses } from '../eventlog/replay.js';
import { MODE } from '../model/oversight/state.js';

/** Throws LostSinceRead if the log has other losses than these. */
export async function requireOnlyLosses(bus: Bus, known: Losses): Promise<void> {
  if (known.unknownAmong(await suspectedLosses(bus)).length === 0) return;
  for await (const { losses } of replayLog(bus)) if (losses) known.requireFound(losses);
}

/** Rethrows a loss that a read has found, once the checkpoints that would hide it from the next start are gone. */
export async function rethrowIfLost(bus: Bus, error: unknown): Promise<void> {
  if (!(error instanceof LostSinceRead)) return;
  await purgeCheckpoints(bus).catch(() => 'that start checks again');
  throw error;
}

/** Before any service runs: if the log has damage that nobody has recorded, they will all read it whole. */
export async function exposeDamage(bus: Bus): Promise<void> {
  const recorded = new Losses();
  for await (const stored of scanCommits(bus, MODE))
    recorded.note({ ...stored, losses: lossesRecordedBy(stored.commit) });
  try {
    await requireOnlyLosses(bus, recorded);
  } catch (error) {
    if (!(error instanceof LostSinceRead)) throw error;
    await purgeCheckpoints(bus);
  }
}
