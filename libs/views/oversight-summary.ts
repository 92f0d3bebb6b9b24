import { describeDamage } from '../eventlog/losses.js';
import type { OversightEvent } from '../gen/drover/v1/oversight_log.js';
import type { FamilyEvent } from '../model/common/events.js';
import type { Summaries } from './summaries.js';

export const OVERSIGHT_SUMMARIES: Summaries<FamilyEvent<OversightEvent>> = {
  observingStarted: () => 'Started with --observe-only',
  observingEnded: () => 'Started without --observe-only',
  logRestored: ({ backupTakenAt, epoch }) =>
    `Restored the backup of ${new Date(backupTakenAt).toISOString()} as epoch ${epoch}`,
  logDamaged: ({ losses }) => `Found that ${describeDamage(losses)}`,
  restoreConfirmed: () => 'The differences from the cloud were confirmed',
  clockCorrected: ({ forwardMs }) =>
    forwardMs > 0
      ? `The clock was set forward by ${Math.round(forwardMs / 1000)} s`
      : 'Times that lay in the future were corrected',
  withheldCounted: ({ counts }) => {
    const parts = Object.entries(counts).map(([action, count]) => `${action} ${count}`);
    return `Withheld: ${parts.join(', ') || 'nothing'}`;
  },
  straysChanged: ({ strays, moreUnclaimed, moreReleased }) =>
    `Resources with the cluster's tag and no Machine: ${strays.length + moreUnclaimed + moreReleased}`,
};
