// What a correction of the clock does to the times in the state.
import type { ClockCorrected } from '../../gen/drover/v1/oversight_log.js';
import { type TimeRole, type TimeRoles, USER_DATA } from '../common/time-roles.js';
import type { Tombstone } from './evolve.js';
import { type Aggregate, kindOf } from './kinds.js';

const TOMBSTONE_TIMES: TimeRoles<Tombstone> = { removedAt: 'timer' };
const SKIPPED = new Set<string>(USER_DATA);

interface StoredTime {
  role: TimeRole;
  time: number;
  /** For a due time, the start of its delay, where the state has it. */
  setAt?: number;
}

/** Keeps each part that has no change. A time of 0 stands for none, and is passed over. */
function mapTimes<State>(
  state: State,
  roles: Record<string, TimeRole>,
  change: (stored: StoredTime) => number,
): State {
  if (typeof state !== 'object' || state === null) return state;
  const fields = state as Record<string, unknown>;
  const startsDelay = 'retryAt' in fields || 'until' in fields;
  const setAt = typeof fields.at === 'number' ? fields.at : undefined;
  let copy: Record<string, unknown> | undefined;
  for (const [field, value] of Object.entries(fields)) {
    if (SKIPPED.has(field)) continue;
    const role = field === 'at' && startsDelay ? 'timer' : Object.hasOwn(roles, field) && roles[field];
    const next =
      role && typeof value === 'number' && value > 0
        ? change({ role, time: value, setAt })
        : mapTimes(value, roles, change);
    if (next === value) continue;
    copy ??= Object.assign(Array.isArray(state) ? [] : {}, fields);
    copy[field] = next;
  }
  return (copy ?? state) as State;
}

export function timesIn(aggregates: Aggregate[]): StoredTime[] {
  const found: StoredTime[] = [];
  for (const { state } of aggregates)
    mapTimes(state, kindOf(state.ref).times, (stored) => {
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
  return (state) =>
    mapTimes(state, 'state' in state ? kindOf(state.state.ref).times : TOMBSTONE_TIMES, corrected);
}
