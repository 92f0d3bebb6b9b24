// Every time that the state holds, and what a correction of the clock does to it.
import type { ClockCorrected } from '../../gen/drover/v1/oversight_log.js';
import type { Aggregate, Tombstone } from './evolve.js';

/**
 * - due: the end of a delay.
 * - timer: the start of a wait that Drover measures.
 * - date: when something happened. It stays true when the clock is set forward, as after a suspend.
 * - foreign: by another's clock, and never compared with Drover's.
 */
type TimeRole = 'due' | 'timer' | 'date' | 'foreign';

/** What users write is not Drover's to change. */
const USER_DATA = ['spec', 'status', 'managers'] as const;

type TimeName = 'at' | 'since' | 'until' | `${string}${'At' | 'Since' | 'Until'}`;

type TimeFieldsOf<T> = T extends readonly (infer Item)[]
  ? TimeFieldsOf<Item>
  : T extends object
    ? {
        [Key in keyof T]-?: Key extends (typeof USER_DATA)[number]
          ? never
          : NonNullable<T[Key]> extends number
            ? Extract<Key, TimeName>
            : TimeFieldsOf<NonNullable<T[Key]>>;
      }[keyof T]
    : never;

/** A new time in any aggregate does not compile until it has a row here. */
const ROLES: Record<TimeFieldsOf<Aggregate | Tombstone>, TimeRole> = {
  clearAt: 'due',
  createAt: 'due',
  deleteAt: 'due',
  lookAt: 'due',
  retryAt: 'due',
  terminateAt: 'due',
  until: 'due',

  acquiredAt: 'timer',
  grownAt: 'timer',
  lastAt: 'timer',
  reachedAt: 'timer',
  removalFailedAt: 'timer',
  removedAt: 'timer',
  searchingSince: 'timer',
  since: 'timer',
  stageSince: 'timer',

  at: 'date',
  backoffSince: 'date',
  changedAt: 'date',
  correctedAt: 'date',
  createdAt: 'date',
  hooksChangedAt: 'date',
  messageSince: 'date',
  networkWaitEndedAt: 'date',
  phaseChangedAt: 'date',
  readinessSince: 'date',
  restrictionSince: 'date',
  resumedAt: 'date',
  rolledOutAt: 'date',
  // A cloud's token ages while this host sleeps.
  sealedAt: 'date',
  searchedAt: 'date',
  setForwardAt: 'date',
  statusChangedAt: 'date',

  backupTakenAt: 'foreign',
  podsCreatedUntil: 'foreign',
};

const ROLE_BY_FIELD = new Map<string, TimeRole>(Object.entries(ROLES));
const SKIPPED = new Set<string>(USER_DATA);

interface StoredTime {
  role: TimeRole;
  time: number;
  /** For a due time, the start of its delay, where the state has it. */
  setAt?: number;
}

/** Keeps each part that has no change. A time of 0 stands for none, and is passed over. */
function mapTimes<State>(state: State, change: (stored: StoredTime) => number): State {
  if (typeof state !== 'object' || state === null) return state;
  const fields = state as Record<string, unknown>;
  const startsDelay = 'retryAt' in fields || 'until' in fields;
  const setAt = typeof fields.at === 'number' ? fields.at : undefined;
  let copy: Record<string, unknown> | undefined;
  for (const [field, value] of Object.entries(fields)) {
    if (SKIPPED.has(field)) continue;
    const role = field === 'at' && startsDelay ? 'timer' : ROLE_BY_FIELD.get(field);
    const next =
      role && typeof value === 'number' && value > 0
        ? change({ role, time: value, setAt })
        : mapTimes(value, change);
    if (next === value) continue;
    copy ??= Object.assign(Array.isArray(state) ? [] : {}, fields);
    copy[field] = next;
  }
  return (copy ?? state) as State;
}

export function timesIn(state: Aggregate[]): StoredTime[] {
  const found: StoredTime[] = [];
  mapTimes(state, (stored) => {
    found.push(stored);
    return stored.time;
  });
  return found;
}

export type Redate = <State extends Aggregate | Tombstone>(state: State) => State;

/** `now` is the time of the correction's commit. */
export function redateBy({ forwardMs, moved }: ClockCorrected, now: number): Redate {
  const dueTimes = new Map(moved.map(({ from, to }) => [from, to]));
  const corrected = ({ role, time }: StoredTime) => {
    switch (role) {
      case 'due':
        return dueTimes.get(time) ?? time + forwardMs;
      case 'timer':
        return Math.min(time + forwardMs, now);
      case 'date':
        return Math.min(time, now);
      case 'foreign':
        return time;
    }
  };
  return (state) => mapTimes(state, corrected);
}
