import { RemovalReason } from '../../gen/drover/v1/removal_log.js';

/** As users write and read them. */
export const REASONS = {
  Deletion: RemovalReason.DELETION,
  ScaleDown: RemovalReason.SCALE_DOWN,
  Interruption: RemovalReason.INTERRUPTION,
  Unhealthy: RemovalReason.UNHEALTHY,
  Rollout: RemovalReason.ROLLOUT,
  Unneeded: RemovalReason.UNNEEDED,
  Drift: RemovalReason.DRIFT,
  Expiry: RemovalReason.EXPIRY,
  Consolidation: RemovalReason.CONSOLIDATION,
} as const;

export type ReasonName = keyof typeof REASONS;

export const REASON_NAMES = Object.keys(REASONS) as ReasonName[];

/** A deletion with no reason on record counts as a user's. */
export function nameOfReason(reason: RemovalReason | undefined): ReasonName {
  return REASON_NAMES.find((name) => REASONS[name] === reason) ?? 'Deletion';
}
