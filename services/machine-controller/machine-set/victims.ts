import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isOutdated } from '../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { type Held, pickVictims } from '../../../libs/model/queries/holds.js';
import {
  isCondemned,
  isLeaving,
  isWrittenOff,
  namedVictimsOf,
  placeHoldersOf,
} from '../../../libs/model/queries/removals.js';
import { isRollingOut } from '../../../libs/model/queries/rollout.js';
import type { MachineSetSpec } from '../../../libs/resources/machine-set.js';
import { rolloutLimits } from '../../../libs/resources/set-options.js';
import { Annotation } from '../../../libs/schema/well-known.js';
import { isAvailable } from '../node/availability.js';

type Rank = (machine: Machine) => number;

const first =
  (test: (machine: Machine) => unknown): Rank =>
  (machine) =>
    test(machine) ? 0 : 1;

const marked = first(
  ({ annotations }) => annotations[Annotation.deleteMachine] || annotations[Annotation.legacyDeleteMachine],
);
const failed = first((machine) => machine.failed);
const newest: Rank = ({ createdAt }) => -createdAt;

const BY_POLICY: Record<NonNullable<MachineSetSpec['deletePolicy']>, Rank[]> = {
  // With no order asked for, lose the least: the Machines that have come the shortest way.
  Random: [
    first(({ vm, node }) => !vm?.takenOver || vm.seen || node),
    first(({ vm }) => !vm),
    first(({ vm, node }) => !vm?.started && !node),
    first(({ node }) => !node),
    first(({ node }) => !node?.ready),
    newest,
  ],
  Newest: [newest],
  Oldest: [({ createdAt }) => createdAt],
};

/** The members in the order in which a scale-down takes them. A mark beats a failure. */
export function inDeletionOrder(
  members: Machine[],
  policy: MachineSetSpec['deletePolicy'],
  beforePolicy: Rank[] = [],
): Machine[] {
  const ranks = [marked, failed, ...beforePolicy, ...BY_POLICY[policy ?? 'Random']];
  const ranked = members.map((machine) => ({ machine, places: ranks.map((rank) => rank(machine)) }));
  ranked.sort((a, b) => {
    for (let at = 0; at < ranks.length; at++) {
      const difference = (a.places[at] ?? 0) - (b.places[at] ?? 0);
      if (difference !== 0) return difference;
    }
    return a.machine.ref.name < b.machine.ref.name ? -1 : 1;
  });
  return ranked.map(({ machine }) => machine);
}

/** The members for which the count leaves no room, and that may go. */
export function surplusOf(set: MachineSet, fleet: Fleet): Machine[] {
  return cutOf(set, fleet).victims;
}

/** `held` were passed over on the way to the victims. A rollout has room for its surge, and a paused one for what it had of it. */
export function cutOf(set: MachineSet, fleet: Fleet): Cut {
  if (set.victims.length === 0 && fleet.countOwnedBy(set.ref.uid) <= set.spec.replicas)
    return { victims: [], held: [] };
  const members = placeHoldersOf(set, fleet).filter((each) => !isCondemned(each, fleet));
  const named = namedVictimsOf(set, fleet).filter((each) => isWrittenOff(each) && !isCondemned(each, fleet));
  const writtenOff = new Set(pickVictims(named, fleet).victims);
  const { victims, held } = cutAmong(
    members.filter((each) => !writtenOff.has(each)),
    set,
    fleet,
  );
  return { victims: [...writtenOff, ...victims], held };
}

interface Cut {
  victims: Machine[];
  held: Held[];
}

function cutAmong(members: Machine[], set: MachineSet, fleet: Fleet): Cut {
  const { replicas, deletePolicy } = set.spec;
  if (members.length <= replicas) return { victims: [], held: [] };
  const named = new Set(set.victims.map(({ uid }) => uid));
  const needlessSuccessors = new Set(members.map(({ abort }) => abort?.successor?.uid));
  // These would go anyway, so a scale-down that takes them costs no other Machine.
  const spare = first((each) => needlessSuccessors.has(each.ref.uid) || isLeaving(each, fleet));
  // One that never worked must not outlast a Machine that does, even a marked one.
  const isDud = (each: Machine) =>
    needlessSuccessors.has(each.ref.uid) && !each.node?.wasEverReady && !isAvailable(each, set, fleet);
  const urgency = (each: Machine) => (isDud(each) ? 2 : Number(named.has(each.ref.uid)));
  const beyond = (kept: number, machines: Machine[], ranks: Rank[] = [], picked?: Machine[]) => {
    const byPolicy = machines.length > kept ? inDeletionOrder(machines, deletePolicy, [spare, ...ranks]) : [];
    const inOrder = byPolicy.sort((a, b) => urgency(b) - urgency(a));
    return pickVictims(inOrder, fleet, machines.length - kept, picked);
  };
  if (!set.rollout && !isRollingOut(set, fleet)) return beyond(replicas, members);

  const ranks = [first((each) => !isAvailable(each, set, fleet)), first((each) => isOutdated(each, set))];
  const needless = beyond(
    replicas,
    members.filter((each) => !isOutdated(each, set)),
    ranks,
  );
  const going = new Set(needless.victims);
  const rest = members.filter((each) => !going.has(each));
  const { surge } = rolloutLimits(set.annotations, replicas);
  // Only a new Machine can be a surge: nothing would take away an old one that a pause kept in its place.
  const pause = set.rollout?.pause;
  const kept = pause ? Math.min(pause.surge, rest.filter((each) => !isOutdated(each, set)).length) : surge;
  const excess = beyond(replicas + Math.min(surge, kept), rest, ranks, needless.victims);
  const held = new Map([...needless.held, ...excess.held].map((each) => [each.machine, each]));
  return { victims: [...needless.victims, ...excess.victims], held: [...held.values()] };
}
