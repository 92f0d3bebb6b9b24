// Which Machines and Nodes the recorded moves concern.
import type { ObjectRef } from '../../gen/drover/v1/cloud.js';
import { MoveStage } from '../../gen/drover/v1/move_log.js';
import { AFTERMATH_MS, type Move } from '../autoscaler/moves.js';
import type { Fleet } from '../fleet/fleet.js';
import type { Machine } from '../machine/state.js';
import type { MachineSet } from '../machine-set/state.js';
import { autoscalerOf } from './autoscaler.js';

type Load = Record<string, number>;

export function moveRemoving({ uid }: ObjectRef, fleet: Fleet): Move | undefined {
  return autoscalerOf(fleet).moves.find(({ remove }) => remove.some(({ machine }) => machine?.uid === uid));
}

/** The names of the Nodes that the recorded moves remove. Only those with a grant are cordoned. */
export function nodesToGo(fleet: Fleet): Set<string> {
  return new Set(autoscalerOf(fleet).moves.flatMap(({ remove }) => remove.map(({ node }) => node)));
}

/** What a set keeps with a replacement's size. */
export const replacementMark = ({ id }: Pick<Move, 'id'>, index: number) => `${id}/${index}`;

/** The id of the move for which the Machine was bought. */
function moveIdOf({ ref }: Machine, set: MachineSet): string | undefined {
  return set.sizes[ref.uid]?.move.split('/')[0] || undefined;
}

/** It was bought for a move that has just been given up. */
export function isLeftOver(machine: Machine, set: MachineSet, fleet: Fleet, now: number): boolean {
  const abandonment = autoscalerOf(fleet).abandoned[moveIdOf(machine, set) ?? ''];
  return abandonment !== undefined && now - abandonment.at < AFTERMATH_MS;
}

/** The names of the Nodes that the recorded moves remove, fill or have bought. */
export function nodesInMoves(fleet: Fleet): Set<string> {
  const destinations = autoscalerOf(fleet).moves.flatMap((move) => [...destinationsOf(move, fleet).keys()]);
  return new Set([...nodesToGo(fleet), ...destinations]);
}

/** One for each of `move.add`. Undefined for one that does not exist. */
export function replacementsOf(move: Pick<Move, 'id' | 'add'>, fleet: Fleet): (Machine | undefined)[] {
  return move.add.map(({ machineSet }, index) => {
    const set = machineSet && fleet.machineSet(machineSet);
    const mark = replacementMark(move, index);
    return set && fleet.ownedBy(set.ref.uid).find(({ ref }) => set.sizes[ref.uid]?.move === mark);
  });
}

/** By the name of each Node that takes the move's pods. A replacement that has no Node yet is left out. */
export function destinationsOf(
  move: Pick<Move, 'id' | 'add' | 'destinations'>,
  fleet: Fleet,
): Map<string, Load> {
  const replacements = replacementsOf(move, fleet);
  return new Map([
    ...move.destinations.map(({ node, load }) => [node, load] as const),
    ...move.add.flatMap(({ load }, index) => {
      const node = replacements[index]?.node;
      return node ? [[node.name, load] as const] : [];
    }),
  ]);
}

/** Where the pods of a Machine that a move removes are to go. Moves that empty together share their places. */
export function loadsOf({ ref }: Machine, fleet: Fleet): Map<string, Load> | undefined {
  if (!moveRemoving(ref, fleet)) return undefined;
  const loads = new Map<string, Load>();
  // A later move's counts include the earlier ones' pods.
  for (const move of autoscalerOf(fleet).moves.filter(({ stage }) => stage === MoveStage.EMPTYING))
    for (const [node, load] of destinationsOf(move, fleet)) loads.set(node, { ...loads.get(node), ...load });
  return loads;
}
