import {
  type AbsenceNoted,
  DisputeStage,
  NodeVerdict,
  type SchedulerDisputed,
} from '../gen/drover/v1/autoscaler_log.js';
import type { ResizeOrder } from '../gen/drover/v1/scaling.js';
import type { ScalingEvent } from '../model/autoscaler/state.js';
import { lastWord } from '../util/enums.js';
import { counted, listOf } from '../util/text.js';
import { describeRoom } from './headroom.js';
import { timestamp } from './metadata.js';
import { describeMove, describeSaving, MOVE_STAGES } from './moves.js';
import { describeSizes } from './sizes.js';
import type { Summaries } from './summaries.js';

export function describeOrder({
  machineSet,
  from,
  to,
  victims,
  detail,
  additions,
  rationale,
}: ResizeOrder): string {
  const named = victims.length > 0 ? `, without ${listOf(victims.map(({ name }) => name))}` : '';
  const sizes = rationale || (additions.some(({ instanceType }) => instanceType) && describeSizes(additions));
  return `${machineSet?.name} from ${from} to ${to}${named}${sizes ? `, with ${sizes}` : ''}: ${detail}`;
}

/** What the autoscaler does about it. */
export function describeStage({ stage, tries, sets }: SchedulerDisputed): string {
  switch (stage) {
    case DisputeStage.TRYING:
      return `a new Node of ${sets.at(-1)} is being tried (try ${tries})`;
    case DisputeStage.GIVEN_UP:
      return `${counted(tries, 'new Node')} of ${listOf([...new Set(sets)])} did not help, so no more are added`;
    case DisputeStage.HELD:
      return 'no new Node is tried, since too many such tries were in vain in the last day';
    default:
      return 'a new Node is tried if that lasts';
  }
}

export function describeDispute(dispute: SchedulerDisputed): string {
  const { node, said } = dispute;
  return `Node ${node} seems to have room, but the scheduler says "${said}"; ${describeStage(dispute)}`;
}

export function describeAbsence({
  keys,
  machine,
  failures,
  until,
}: Omit<AbsenceNoted, 'machineSet'>): string {
  if (keys.length === 0) return 'its new Nodes get all their labels and devices again';
  const rest =
    failures > 1 ? `, so the set does not grow for pods that need that before ${timestamp(until)}` : '';
  return `the Node of Machine ${machine} never got ${listOf(keys)}${rest}`;
}

export const AUTOSCALER_SUMMARIES: Summaries<ScalingEvent> = {
  resizeOrdered: describeOrder,
  orderDropped: ({ machineSet }) => `the controller did not take the order for ${machineSet?.name}`,
  setBackedOff: ({ machineSet, message, until }) =>
    `${machineSet?.name} will not grow before ${timestamp(until)}: ${message}`,
  absenceNoted: ({ machineSet, ...absence }) => `${machineSet?.name}: ${describeAbsence(absence)}`,
  nodeShapeLearned: ({ machineSet, allocatable, volumeLimits, taints, liftedTaints }) =>
    [
      `a Node of ${machineSet?.name} offers ${allocatable.cpu} CPU and ${allocatable.memory} of memory`,
      ...Object.entries(allocatable).flatMap(([name, amount]) =>
        name.includes('/') ? `${amount} of ${name}` : [],
      ),
      ...Object.entries(volumeLimits).map(([driver, count]) => `${count} volumes of ${driver}`),
      ...taints.map((taint) => `with the taint ${taint}`),
      ...liftedTaints.map((key) => `once an agent has lifted ${key}`),
    ].join(', '),
  sizeShapeLearned: ({ instanceType, shape }) =>
    `a Node of ${shape?.machineSet?.name} of the size ${instanceType} offers ${shape?.allocatable.cpu} CPU and ${shape?.allocatable.memory} of memory`,
  sizeBackedOff: ({ machineSet, instanceType, message, until }) =>
    `${machineSet?.name} avoids ${instanceType} until ${timestamp(until)}: ${message}`,
  setForgotten: ({ machineSet }) => `${machineSet?.name} no longer exists`,
  scaleUpRefused: ({ workload, groups }) =>
    `no set can grow for ${workload}: ${groups.map(({ reasons }) => reasons).join(' | ')}`,
  refusalEnded: ({ workload }) => `${workload} is no longer refused`,
  nodeAssessed: ({ node, verdict, detail }) => {
    if (verdict === NodeVerdict.NEEDED) return `Node ${node} is no longer up for removal`;
    if (verdict === NodeVerdict.DUE) return `Node ${node} is due for removal: ${detail}`;
    if (verdict === NodeVerdict.REPLACEABLE) return `a cheaper layout does without Node ${node}: ${detail}`;
    return `Node ${node} ${verdict === NodeVerdict.UNNEEDED ? 'is unneeded' : 'stays'}: ${detail}`;
  },
  removalStarted: ({ node, detail }) => `will remove Node ${node}: ${detail}`,
  removalConfirmed: ({ machine }) => `the cordoned Node of ${machine?.name} is still unneeded`,
  removalProgressed: ({ machine, stage, detail }) =>
    detail
      ? `the removal of ${machine?.name} is called off: ${detail}`
      : `the Node of ${machine?.name} is ${lastWord(stage)}`,
  removalEnded: ({ machine, removed }) =>
    `${machine?.name} ${removed ? 'is being deleted' : 'stays, and its Node is schedulable'}`,
  schedulerDisputed: (dispute) =>
    dispute.stage === DisputeStage.OVER
      ? `no pod of ${dispute.workload} is refused room that it seems to have`
      : `for ${dispute.workload}, ${describeDispute(dispute)}`,
  disputeForgotten: ({ workload }) => `the scheduler's refusal of ${workload} is forgotten`,
  roomExpected: ({ workload, detail }) =>
    detail ? `no set grows for ${workload}: ${detail}` : `${workload} no longer waits for that room`,
  movePlanned: (move) =>
    `move ${move.id}, for ${listOf(move.remove.map(({ node }) => node))}: ${describeMove(move)}`,
  moveProgressed: ({ id, stage }) => `move ${id} ${MOVE_STAGES[stage]}`,
  moveFinished: (move) => `move ${move.id} is done, and saves ${describeSaving(move)}`,
  moveAbandoned: ({ id, cause }) => `move ${id} is given up: ${cause}`,
  consolidationRested: ({ until, cause }) => `no move begins before ${timestamp(until)}: ${cause}`,
  headroomAssessed: describeRoom,
  noticesChanged: ({ problems, withheld }) =>
    [...problems, ...withheld.map((action) => `would ${action}`)].join('; ') ||
    'nothing holds the autoscaler back',
};
