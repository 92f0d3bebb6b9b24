import type { Fleet } from '../../../libs/model/fleet.js';
import type { Machine } from '../../../libs/model/machine.js';
import type { MachineSet } from '../../../libs/model/machine-set.js';
import { membersOf } from '../../../libs/model/membership.js';
import { isRollingOut } from '../../../libs/model/rollout.js';
import { isOutdated } from '../../../libs/model/rollout-template.js';
import type { MachineSetSpec } from '../../../libs/resources/machine-set.js';
import { rolloutLimits } from '../../../libs/resources/set-options.js';
import { Annotation } from '../../../libs/resources/well-known.js';
import { isAvailable } from './availability.js';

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
  return members.toSorted((a, b) => {
    const decisive = ranks.find((rank) => rank(a) !== rank(b));
    return decisive ? decisive(a) - decisive(b) : a.ref.name < b.ref.name ? -1 : 1;
  });
}

/** The members for which the count leaves no room. A rollout has room for its surge. */
export function surplusOf(set: MachineSet, fleet: Fleet, members = membersOf(fleet, set)): Machine[] {
  const { replicas, deletePolicy } = set.spec;
  const beyond = (kept: number, machines: Machine[], ranks?: Rank[]) =>
    machines.length > kept
      ? inDeletionOrder(machines, deletePolicy, ranks).slice(0, machines.length - kept)
      : [];
  if (!set.rollout && !isRollingOut(set, fleet)) return beyond(replicas, members);

  const ranks = [first((each) => !isAvailable(each, set, fleet)), first((each) => isOutdated(each, set))];
  const updated = members.filter((each) => !isOutdated(each, set));
  const needless = new Set(beyond(replicas, updated, ranks));
  const rest = members.filter((each) => !needless.has(each));
  return [...needless, ...beyond(replicas + rolloutLimits(set.annotations, replicas).surge, rest, ranks)];
}
