// A move that the planner found, in today's Machines and prices.
import type { MovePlanned } from '../../../libs/gen/drover/v1/move_log.js';
import { currencyOf, nextPurchaseOf, priceOf, purchaseOf } from '../../../libs/model/queries/prices.js';
import type { FoundMove } from '../solver/problem.js';
import type { ClusterState } from '../state/cluster-state.js';
import { offersOf } from './offers.js';
import { sourcesOf } from './sources.js';

const sumOf = (all: { hourly: number }[]) => all.reduce((sum, { hourly }) => sum + hourly, 0);

/** Undefined if one of its Nodes, choices or prices has gone since. */
export function pricedMove(
  found: FoundMove,
  id: string,
  clusterState: ClusterState,
): MovePlanned | undefined {
  const { fleet } = clusterState;
  const remove = found.remove.flatMap((node) => {
    const { machine } = sourcesOf(clusterState).get(node) ?? {};
    const hourly = machine && priceOf(fleet, machine)?.hourly;
    if (!machine || !hourly) return [];
    const { instanceType, zone, market } = purchaseOf(fleet, machine);
    return { machine: machine.ref, node, instanceType, zone, market, hourly };
  });
  const add = found.add.flatMap(({ choice, load }) => {
    const offer = offersOf(clusterState).get(choice);
    if (!offer) return [];
    const { group, market, hourly } = offer;
    const { zone, instanceType } = nextPurchaseOf(fleet, group.set);
    return {
      machineSet: group.set.ref,
      instanceType: offer.instanceType || instanceType,
      zone,
      market,
      hourly,
      choice,
      load,
    };
  });
  if (remove.length < found.remove.length || add.length < found.add.length) return undefined;
  const hourlySaving = Number((sumOf(remove) - sumOf(add)).toPrecision(9));
  return { ...found, id, remove, add, hourlySaving, currency: currencyOf(fleet) };
}
