// The Nodes that a set has on their way, each at its own size.
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { isOutdated } from '../../../libs/model/machine-set/rollout-template.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { successorsIn } from '../../../libs/model/queries/removals.js';
import { awaitsTakeOver, beingReplaced, isRollingOut } from '../../../libs/model/queries/rollout.js';
import { vacanciesIn } from '../../../libs/model/queries/sizes.js';
import type { Load } from '../../../libs/planner/types.js';
import { rolloutLimits } from '../../../libs/resources/set-options.js';
import { isComing } from './members.js';
import type { Sizes } from './sizes.js';
import type { NodeTemplate } from './template.js';

/** A Node that has not registered yet. */
export interface Upcoming {
  /** Undefined until the set has created it. */
  machine?: Machine;
  template: NodeTemplate | undefined;
  /** The pods that it was bought for. */
  load: Load | undefined;
}

export function upcomingIn(set: MachineSet, sizes: Sizes, fleet: Fleet): Upcoming[] {
  const loadIn = ({ load = {} }: { load?: Load } = {}) => (Object.keys(load).length > 0 ? load : undefined);
  const created = sizes.members.filter(isComing).map(({ machine }) => ({
    machine,
    template: sizes.templateOfMachine(machine),
    load: loadIn(set.sizes[machine.ref.uid]),
  }));
  const machines = sizes.members.map(({ machine }) => machine);
  const length = awaitsTakeOver(set) ? 0 : aboutToBeCreated(set, machines, fleet);
  if (length === 0) return created;
  const owed = [
    ...set.planned.filter((ref) => fleet.sequenceOf(ref) === 0).map(({ uid }) => set.sizes[uid]),
    ...set.ordered,
    ...vacanciesIn(set, fleet).map((uid) => ({ ...set.sizes[uid], load: undefined })),
  ];
  return [
    ...created,
    ...Array.from({ length }, (_, index) => ({
      template: sizes.templateOf(owed[index]?.instanceType ?? ''),
      load: loadIn(owed[index]),
    })),
  ];
}

/** As the set counts. With too few, a decision between an order and its Machines would give the order again. */
function aboutToBeCreated(set: MachineSet, members: Machine[], fleet: Fleet): number {
  const {
    rollout,
    spec: { replicas },
  } = set;
  if (!isRollingOut(set, fleet)) {
    const successors = new Set(successorsIn(set, fleet).map(({ uid }) => uid));
    return Math.max(0, replicas - members.filter(({ ref }) => !successors.has(ref.uid)).length);
  }
  // A Machine that is still draining can hold its replacement back.
  const { surge } = rolloutLimits(set.annotations, replicas);
  const slack = replicas + surge - members.length - beingReplaced(set, fleet).length;
  const surges = rollout && !rollout.pause && !rollout.stall?.halts;
  const counted = surges ? members.filter((each) => !isOutdated(each, set)) : members;
  return Math.max(0, Math.min(slack, replicas - counted.length));
}
