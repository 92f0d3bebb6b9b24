import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import type { Commit } from '../../gen/drover/v1/log.js';
import type { ClockCorrected, OversightEvent, StraysChanged } from '../../gen/drover/v1/oversight_log.js';
import { type DomainEvent, event, type FamilyEvent, type Occasion } from '../common/events.js';

/** The kind of the subjects for observe-only mode, restores, strays and the clock. */
export const OVERSIGHT = 'Oversight';

const EPOCHS_BEGIN = Date.UTC(2026, 0, 1);

const oversightRef = (name: string): ObjectRef => ({ kind: OVERSIGHT, namespace: '', name, uid: name });

export const LOG_ITSELF: ObjectRef = { kind: 'Log', namespace: '', name: 'log', uid: 'log' };
export const MODE = oversightRef('mode');
export const CLOCK = oversightRef('clock');
export const STRAYS_OF = 'strays/';
export const straysRef = (accountKey: string) => oversightRef(STRAYS_OF + accountKey);

/** A log that lacks commits: it was restored from a backup, or found damaged. */
export interface Restore {
  at: number;
  /** 0 if it is only damaged. */
  backupTakenAt: number;
  epoch: number;
  confirmed: boolean;
}

export interface ClockRecord {
  /** The time of the last correction. */
  correctedAt: number;
  /** The last commit that it covers. */
  through: number;
  /** When the clock was last set forward, or 0. */
  setForwardAt: number;
}

export const NEVER_CORRECTED: ClockRecord = { correctedAt: 0, through: 0, setForwardAt: 0 };

export interface Oversight {
  ref: ObjectRef;
  /** The controller last started with the setting observeOnly. */
  observing?: boolean;
  /** The latest one. */
  restore?: Restore;
  /** When observe-only mode last ended. */
  resumedAt?: number;
  /** By action. */
  withheld: Record<string, number>;
  /** Only on an account's subject. */
  strays?: StraysChanged;
  /** Only on the clock's subject. */
  clock?: ClockRecord;
}

export function oversightEvent(kind: FamilyEvent<OversightEvent>): DomainEvent {
  return event('oversight', { kind });
}

export function evolveOversight(before: Oversight, happened: DomainEvent, { time }: Occasion): Oversight {
  const kind = happened.$case === 'oversight' ? happened.value.kind : undefined;
  const after = { ...before, ...(kind && changeOf(before, kind, time)) };
  return holdsWrites(before) && !holdsWrites(after) ? { ...after, resumedAt: time, withheld: {} } : after;
}

function changeOf(
  { restore, clock = NEVER_CORRECTED }: Oversight,
  kind: FamilyEvent<OversightEvent>,
  at: number,
): Partial<Oversight> {
  switch (kind.$case) {
    case 'observingStarted':
      return { observing: true };
    case 'observingEnded':
      return { observing: false };
    case 'logRestored':
      return { restore: { ...kind.value, at, confirmed: false } };
    case 'logDamaged': {
      const backupTakenAt = restore?.confirmed === false ? restore.backupTakenAt : 0;
      return { restore: { at, backupTakenAt, epoch: kind.value.epoch, confirmed: false } };
    }
    case 'restoreConfirmed':
      return restore ? { restore: { ...restore, confirmed: true } } : {};
    case 'withheldCounted':
      return { withheld: kind.value.counts };
    case 'straysChanged':
      return { strays: kind.value };
    case 'clockCorrected': {
      const { forwardMs, through } = kind.value;
      return { clock: { correctedAt: at, through, setForwardAt: forwardMs > 0 ? at : clock.setForwardAt } };
    }
  }
}

export const holdsWrites = ({ observing, restore }: Oversight) =>
  observing === true || restore?.confirmed === false;

export function correctionIn({ events: [first] }: Commit): ClockCorrected | undefined {
  const happened = first?.kind?.$case === 'oversight' ? first.kind.value.kind : undefined;
  return happened?.$case === 'clockCorrected' ? happened.value : undefined;
}

/** The clock sets apart two restores of one backup, which may know nothing of each other. */
export function nextEpoch(known: number[], now: number): number {
  return Math.max(Math.floor((now - EPOCHS_BEGIN) / 1000), ...known.map((epoch) => epoch + 1));
}
