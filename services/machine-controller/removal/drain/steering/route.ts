import type { Fleet } from '../../../../../libs/model/fleet/fleet.js';
import type { Machine } from '../../../../../libs/model/machine/state.js';
import { loadsOf, nodesToGo } from '../../../../../libs/model/queries/moves.js';
import { isLeaving } from '../../../../../libs/model/queries/removals.js';
import type { Load } from '../../../../../libs/planner/types.js';
import type { DrainTerms } from '../terms.js';

export interface Route {
  /** By the name of each Node that the move fills. */
  loads: ReadonlyMap<string, Load>;
  /** Whether a Node is to be removed, by this move or otherwise. */
  isLeaving(node: string): boolean;
  /** A pod of a lower priority gives way. */
  priorityThreshold: number;
}

/** Undefined unless a move is emptying the Machine's Node. A deletion waits for no plan. */
export function routeOf(
  machine: Machine,
  { priorityThreshold }: DrainTerms,
  fleet: Fleet,
): Route | undefined {
  const loads = machine.deletion ? undefined : loadsOf(machine, fleet);
  if (!loads) return undefined;
  const toGo = nodesToGo(fleet);
  return {
    loads,
    priorityThreshold,
    isLeaving: (node) => toGo.has(node) || fleet.linkedTo(node).some((each) => isLeaving(each, fleet)),
  };
}
