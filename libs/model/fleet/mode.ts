import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Loss } from '../../gen/drover/v1/oversight_log.js';
import type { DomainEvent } from '../common/events.js';
import {
  CLOCK,
  type ClockRecord,
  holdsWrites,
  MODE,
  NEVER_CORRECTED,
  nextEpoch,
  OVERSIGHT,
  type Oversight,
  oversightEvent,
  STRAYS_OF,
} from '../oversight/state.js';
import type { Fleet } from './fleet.js';

/** An epoch lasts a second or more, and far fewer commits fit in one. */
const VERSIONS_PER_EPOCH = 1_000_000;

export function oversightAt(ref: ObjectRef, fleet: Fleet): Oversight {
  const aggregate = fleet.get(ref);
  return aggregate?.type === 'oversight' ? aggregate.state : { ref, withheld: {} };
}

export const modeOf = (fleet: Fleet): Oversight => oversightAt(MODE, fleet);

export const clockOf = (fleet: Fleet): ClockRecord => oversightAt(CLOCK, fleet).clock ?? NEVER_CORRECTED;

/** Their keys. */
export function accountsWithStrays(fleet: Fleet): string[] {
  const names = fleet.all(OVERSIGHT).map(({ state }) => state.ref.name);
  return names.flatMap((name) => (name.startsWith(STRAYS_OF) ? name.slice(STRAYS_OF.length) : []));
}

/** While this holds, nothing may write to a cloud or to the cluster. */
export function isObserveOnly(fleet: Fleet): boolean {
  return holdsWrites(modeOf(fleet)) || fleet.losses.unrecorded.length > 0;
}

/**
 * The end of the last time in which Drover did nothing, or 0: it only observed, or the clock skipped
 * that time. A timer that waits on Drover's own work starts no sooner.
 */
export function resumedAt(fleet: Fleet): number {
  return Math.max(modeOf(fleet).resumedAt ?? 0, clockOf(fleet).setForwardAt);
}

/** The log has lost what came of work that began before a restore, so its record proves nothing surplus. */
export function predatesRestore(time: number, fleet: Fleet): boolean {
  const { restore } = modeOf(fleet);
  return restore !== undefined && time <= restore.at;
}

/** The epoch rises, since objects have changed without a commit, and a lost end's sequences are used again. */
export function recordDamage(losses: Loss[], fleet: Fleet, now: number): DomainEvent[] {
  if (losses.length === 0) return [];
  const epoch = nextEpoch([modeOf(fleet).restore?.epoch ?? 0], now);
  return [oversightEvent({ $case: 'logDamaged', value: { losses, epoch } })];
}

/** A restore uses sequences a second time, so a resourceVersion is this plus a sequence. */
export function versionBase(fleet: Fleet): number {
  return (modeOf(fleet).restore?.epoch ?? 0) * VERSIONS_PER_EPOCH;
}
