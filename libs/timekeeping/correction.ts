// Works out what a correction of the clock must say of the due times.
import type { StoredCommit } from '../eventlog/commits.js';
import type { ClockCorrected } from '../gen/drover/v1/oversight_log.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { clockOf } from '../model/fleet/mode.js';
import { timesIn } from '../model/fleet/times.js';
import { CLOCK, correctionIn } from '../model/oversight/state.js';

/** Keeps a correction well under the 1 MiB of a message. The next one takes the rest. */
const MOST_MOVED = 30_000;

/** The bounds on a delay whose start the log no longer has. */
export interface Delays {
  pendingRequeue: number;
  retryMax: number;
}

/** How a due time came about. */
interface Origin {
  /** By its writer's clock. */
  setAt: number;
  /** The latest that it can really have been set. */
  setBy: number;
}

/**
 * Each due time that was set after `now`, as the clocks had it, keeps its delay. That delay starts when
 * the server stored its commit or, if the server ran ahead as well, the next one with a time that can be right.
 */
export async function correctionAt(
  now: number,
  fleet: Fleet,
  commits: AsyncIterable<StoredCommit>,
  { pendingRequeue, retryMax }: Delays,
): Promise<ClockCorrected> {
  const through = fleet.position;
  const { correctedAt } = clockOf(fleet);
  const hasAllSince = fleet.sequenceOf(CLOCK) > fleet.horizon.sequence;
  const waiting = timesIn(fleet.everything()).filter(({ role, time }) => role === 'due' && time > now);
  const origins = await originsOf(new Set(waiting.map(({ time }) => time)), commits, now);

  const moved = new Map<number, number>();
  for (const { time, setAt: recorded } of waiting) {
    // No commit has the due times of a snapshot, or those that an earlier correction moved forward.
    const since = Math.max(now, correctedAt);
    const guessed = time - since > Math.max(pendingRequeue, retryMax) ? time - pendingRequeue : since;
    const presumed =
      correctedAt > now && hasAllSince ? correctedAt : Math.max(recorded ?? guessed, correctedAt);
    const { setAt, setBy } = origins.get(time) ?? { setAt: presumed, setBy: now };
    if (setAt > now) moved.set(time, Math.max(moved.get(time) ?? 0, setBy + Math.max(0, time - setAt)));
  }
  return {
    forwardMs: 0,
    moved: [...moved].slice(0, MOST_MOVED).map(([from, to]) => ({ from, to })),
    through: moved.size > MOST_MOVED ? 0 : through,
  };
}

async function originsOf(
  dueTimes: Set<number>,
  commits: AsyncIterable<StoredCommit>,
  now: number,
): Promise<Map<number, Origin>> {
  const origins = new Map<number, Origin>();
  if (dueTimes.size === 0) return origins;
  const undated: Origin[] = [];
  for await (const { commit, storedAt = commit.time } of commits) {
    const mentioned = numbersIn(correctionIn(commit)?.moved.map(({ to }) => to) ?? commit.events);
    for (const time of mentioned.filter((number) => dueTimes.has(number))) {
      // Where commits share a due time, the longest delay and the latest start are safe for all (P2).
      const origin = origins.get(time) ?? { setAt: commit.time, setBy: now };
      Object.assign(origin, { setAt: Math.min(origin.setAt, commit.time), setBy: now });
      origins.set(time, origin);
      undated.push(origin);
    }
    if (storedAt <= now) for (const origin of undated.splice(0)) origin.setBy = storedAt;
  }
  return origins;
}

function numbersIn(value: unknown): number[] {
  if (typeof value === 'number') return [value];
  const hasFields = typeof value === 'object' && value !== null && !ArrayBuffer.isView(value);
  return hasFields ? Object.values(value).flatMap(numbersIn) : [];
}
