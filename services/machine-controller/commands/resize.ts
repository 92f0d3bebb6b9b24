// What the autoscaler's commands commit.

import { CloudError } from '../../../libs/gen/drover/v1/cloud.js';
import { DrainStage, Step } from '../../../libs/gen/drover/v1/log.js';
import { type ResizeOrder, ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import { type DomainEvent, event } from '../../../libs/model/common/events.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { setEvent } from '../../../libs/model/machine-set/rollout-state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { describeHold, pickVictims } from '../../../libs/model/queries/holds.js';
import { membersOf } from '../../../libs/model/queries/membership.js';
import { namedVictimsOf } from '../../../libs/model/queries/removals.js';
import { awaitsTakeOver } from '../../../libs/model/queries/rollout.js';
import { autoscalerGrantOf } from '../../../libs/model/queries/scale-down.js';
import { excessOfScale } from '../../../libs/resources/copies.js';
import { allowsType } from '../../../libs/resources/instance-types.js';
import { readNodeGroup } from '../../../libs/resources/node-group.js';
import { stepRecovered } from '../shell/decision.js';

const ONLY_WITHOUT_NODE: ResizeReason[] = [
  ResizeReason.UNFILLED,
  ResizeReason.UNREGISTERED,
  ResizeReason.NEEDLESS_REPLACEMENT,
];

const ONLY_ONCE_EMPTIED: ResizeReason[] = [ResizeReason.UNNEEDED, ResizeReason.CONSOLIDATION];

/** The order was decided on an earlier state, so all that it rests on is checked again. */
export function decideResize(
  set: MachineSet,
  order: ResizeOrder,
  fleet: Fleet,
): { events: DomainEvent[] } | { refusal: string } {
  const { generation, from, to, victims, additions } = order;
  if (set.deletion) return { refusal: 'it is being deleted' };
  if (set.generation !== generation || set.spec.replicas !== from) return { refusal: 'it has changed since' };
  // Annotations do not move the generation.
  const { bounds } = readNodeGroup(set.annotations);
  if (!bounds || awaitsTakeOver(set)) return { refusal: 'it is not autoscaled' };
  if (to > from ? to > bounds.max : to === from || to < bounds.min)
    return { refusal: `its bounds do not let it go from ${from} to ${to}` };
  const excess = excessOfScale(set.spec, to);
  if (excess) return { refusal: excess };
  const named = new Set(victims.map(({ uid }) => uid));
  if (victims.length !== Math.max(0, from - to) || named.size !== victims.length)
    return { refusal: 'the count must fall by one for each victim' };
  if (additions.length > Math.max(0, to - from))
    return { refusal: 'the count must rise by one for each addition' };
  const barred = additions.find(
    ({ instanceType }) => instanceType && !allowsType(set.annotations, instanceType),
  );
  if (barred) return { refusal: `its instance types do not include ${barred.instanceType}` };

  const retired = namedVictimsOf(set, fleet).map(({ ref }) => ref);
  const members = new Map(membersOf(fleet, set).map((machine) => [machine.ref.uid, machine]));
  for (const { uid } of retired) members.delete(uid);
  for (const { uid, name } of victims) {
    if (!members.has(uid)) return { refusal: `Machine ${name} is not one of its members` };
    if (ONLY_WITHOUT_NODE.includes(order.reason) && members.get(uid)?.node?.exists)
      return { refusal: `Machine ${name} has a Node` };
    if (ONLY_ONCE_EMPTIED.includes(order.reason) && !isEvacuated(members.get(uid), fleet))
      return { refusal: `the Node of Machine ${name} has not been emptied for this removal` };
  }
  const all = [...retired, ...victims].flatMap((ref) => fleet.machine(ref) ?? []);
  const [held] = pickVictims(all, fleet).held;
  if (held) return { refusal: `Machine ${held.machine.ref.name} stays: ${describeHold(held.hold)}` };
  const retirement =
    victims.length > 0 ? [event('machinesRetired', { machines: [...retired, ...victims] })] : [];
  const ordered = [...set.ordered, ...additions];
  const sizing =
    additions.length > 0 ? [setEvent('sizesChanged', { ordered, assigned: {}, released: [] })] : [];
  return { events: [event('replicasChanged', { replicas: to }), ...retirement, ...sizing] };
}

function isEvacuated(machine: Machine | undefined, fleet: Fleet): boolean {
  return machine?.drain?.stage === DrainStage.EVACUATED && autoscalerGrantOf(machine, fleet) !== undefined;
}

export function decideLinking(set: MachineSet, problem: string): DomainEvent[] {
  if (!problem) return stepRecovered(set, Step.NODE);
  if (set.failures[Step.NODE]?.error.message === problem) return [];
  const error = CloudError.create({ code: 'UnclaimedNodes', message: problem });
  return [event('stepFailed', { step: Step.NODE, error, retryAt: 0 })];
}
