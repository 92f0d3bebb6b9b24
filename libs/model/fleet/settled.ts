// What may go on the shelf. Look-ups still find it there, so these rules only have to make sure that
// nobody would miss it in a list of the launches, and that no view of a live object reads it.
import { AttemptOutcome, LaunchOutcome } from '../../gen/drover/v1/log.js';
import { groupBy } from '../../util/collections.js';
import type { Launch } from '../launch/state.js';
import { accountKey } from '../machine/account.js';
import { mayBeTakenAfter } from './abridge.js';
import type { Fleet } from './fleet.js';

/** Off the shelf, longer requests share their memory. */
const LONGEST_REQUEST = 16_384;

/** Whether a closed launch may have made something that no Machine will end. */
export function isUntidy(launch: Launch, fleet: Fleet): boolean {
  const { closed, attempts, slots, leftBehind } = launch;
  const mayHaveCreated = attempts.filter((outcome) => outcome !== AttemptOutcome.REFUSED).length;
  const answered = closed?.outcome === LaunchOutcome.LAUNCHED ? 1 : 0;
  return (
    leftBehind ||
    mayHaveCreated > answered ||
    Object.keys(slots).some((slot) => leftEmptyHanded(launch, Number(slot), fleet))
  );
}

/** The slot's member was deleted without ever holding an instance. */
export function leftEmptyHanded({ members }: Launch, slot: number, fleet: Fleet): boolean {
  const uid = members[slot]?.uid ?? '';
  const tombstone = fleet.withUid(uid) ? undefined : fleet.tombstone(uid);
  return tombstone !== undefined && tombstone.providerId === undefined;
}

/**
 * In groups that must stay together, since the order of a Machine's named launches matters. The last
 * launch of each account stays, and its last untidy one: they tell which accounts to list.
 */
export function settledLaunches(fleet: Fleet, mentioned: ReadonlySet<string>): Launch[][] {
  const launches = fleet.launches();
  const settled = new Set(
    launches.filter((each) => !mentioned.has(each.ref.name) && hasSettled(each, fleet)),
  );
  const alike = groupBy(settled, (launch) =>
    JSON.stringify([accountKey(launch.account), launch.clusterId, isUntidy(launch, fleet)]),
  );
  const closedAt = ({ closed }: Launch) => closed?.at ?? 0;
  for (const group of alike.values())
    settled.delete(group.reduce((last, each) => (closedAt(each) < closedAt(last) ? last : each)));
  const groups = groupBy(
    launches,
    ({ footprint, members, ref }) => (footprint && members[0]?.uid) || ref.uid,
  );
  return [...groups.values()].filter((group) => group.every((launch) => settled.has(launch)));
}

/** A Machine that gives its instance up brings the launch back. */
function hasSettled(launch: Launch, fleet: Fleet): boolean {
  const { ref, closed, members, slots, footprint, requestJson } = launch;
  if (!closed || mayBeTakenAfter(launch) || requestJson.length > LONGEST_REQUEST) return false;
  return members.every(({ uid }, slot) => {
    const live = fleet.withUid(uid);
    if (live?.type !== 'machine') return !slots[slot] || fleet.tombstone(uid) !== undefined;
    return !footprint && (!slots[slot] || live.state.vm?.instance.launchId === ref.name);
  });
}
