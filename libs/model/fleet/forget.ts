// What compaction may forget. docs/internals/log.md gives the reasons for each rule.

import { SNAPSHOT } from '../../eventlog/snapshots.js';
import { keyOf, nameIn } from '../../eventlog/subjects.js';
import { AttemptOutcome, LaunchOutcome } from '../../gen/drover/v1/log.js';
import { type Launch, mayHaveLeftParts, slotOf } from '../launch/state.js';
import { accountKey } from '../machine/account.js';
import type { Grave } from './departed.js';
import type { Fleet } from './fleet.js';
import { isObserveOnly } from './mode.js';

const DAY_MS = 24 * 3_600_000;
/** As long as the sweep lists an account for a launch's sake. */
const KEEP_UNTIDY_LAUNCH_MS = 7 * DAY_MS;
const KEEP_UNSETTLED_LAUNCH_MS = 365 * DAY_MS;

export interface Forgettable {
  launches: Launch[];
  /** Of tombstones. */
  uids: string[];
  /** Of names that no object has now. */
  keys: string[];
}

interface Past {
  sequences: ReadonlyMap<string, number>;
  /** At least those up to the horizon. */
  graves: Grave[];
  graveOf(uid: string): Grave | undefined;
  /** The uids, names and launch ids that any state refers to. */
  mentioned: ReadonlySet<string>;
  horizon: number;
  now: number;
}

/** Forgetting what this gives changes nothing about the rest, so a reader may have done so already. */
export function forgettable(fleet: Fleet, past: Past): Forgettable {
  const { sequences, graves, graveOf, mentioned, horizon, now } = past;
  const live = fleet.everything();
  const isRecentlyGone = (uid: string) => (graveOf(uid)?.sequence ?? 0) > horizon;
  const isAround = (uid: string) => fleet.withUid(uid) !== undefined || isRecentlyGone(uid);

  const isRetained = (launch: Launch) => fleet.sequenceOf(launch.ref) > horizon;
  const sources = new Set(fleet.launches().flatMap((each) => (isRetained(each) && each.requestOf) || []));
  const launches: Launch[] = [];
  const members = new Set<string>();
  for (const launch of fleet.launches()) {
    const needed =
      isRetained(launch) ||
      sources.has(launch.ref.name) ||
      mentioned.has(launch.ref.name) ||
      sweepMayNeed(launch, fleet, now) ||
      namingMayNeed(launch, fleet, isAround);
    if (needed) for (const { uid } of launch.members) members.add(uid);
    else launches.push(launch);
  }

  const uids: string[] = [];
  const inUse = new Set(live.map(({ state }) => keyOf(state.ref)));
  for (const { ref } of graves.map(({ tombstone }) => tombstone)) {
    if (isRecentlyGone(ref.uid) || mentioned.has(ref.uid) || members.has(ref.uid)) inUse.add(keyOf(ref));
    else uids.push(ref.uid);
  }

  const isDead = ([key, sequence]: [string, number]) =>
    sequence <= horizon && !inUse.has(key) && !mentioned.has(nameIn(key)) && !key.startsWith(`${SNAPSHOT}.`);
  return { launches, uids, keys: [...sequences].filter(isDead).map(([key]) => key) };
}

/** The launch is the only proof on which the sweep may end what it has left. */
function sweepMayNeed(launch: Launch, fleet: Fleet, now: number): boolean {
  const { closed, attempts, members, slots } = launch;
  if (!closed) return true;
  const answered = closed.outcome === LaunchOutcome.LAUNCHED ? 1 : 0;
  const unclear = attempts.filter((outcome) => outcome !== AttemptOutcome.REFUSED).length > answered;
  const unsettled = members.some(({ uid }, slot) => {
    const tombstone = fleet.tombstone(uid);
    return slots[slot] ? tombstone !== undefined && tombstone.providerId === undefined : unclear;
  });
  if (!unsettled && !unclear && !launch.leftBehind) return false;
  const sweepIsHindered = isObserveOnly(fleet) || fleet.listFailure(accountKey(launch.account)) !== undefined;
  return sweepIsHindered || now - closed.at <= (unsettled ? KEEP_UNSETTLED_LAUNCH_MS : KEEP_UNTIDY_LAUNCH_MS);
}

/** Where the name is the token, a Machine's launches tell which name comes next, and whose parts may go. */
function namingMayNeed(launch: Launch, fleet: Fleet, isAround: (uid: string) => boolean): boolean {
  const [member] = launch.members;
  if (!launch.footprint || !member || !isAround(member.uid)) return false;
  if (mayHaveLeftParts(launch)) return true;
  return fleet.launchesNamedAfter(member.name).findLast((each) => slotOf(each, member) >= 0) === launch;
}
