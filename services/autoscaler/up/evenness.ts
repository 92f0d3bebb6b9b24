// Limits that keep a priced plan from putting too much into one spot pool, or into one of several similar sets.
import { purchaseOf } from '../../../libs/model/queries/prices.js';
import type { Limit } from '../../../libs/planner/types.js';
import { groupBy } from '../../../libs/util/collections.js';
import { type Choice, poolOf } from '../state/choices.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { areSimilar } from './balance.js';
import type { Growth } from './growth.js';

/** The share of the spot cores that one pool may have, to the nearest Node. */
export const POOL_SHARE = 0.5;
/** A Node of fewer cores is not worth splitting. */
export const LARGE_NODE_CORES = 16;

export const coresOf = ({ template }: Pick<Choice, 'template'>) => (template.capacity.cpu ?? 0) / 1000;

const sum = (amounts: number[]) => amounts.reduce((total, each) => total + each, 0);

/** `planned` has the choice of each Node of the cheapest plan. */
export function poolLimits(
  planned: Choice[],
  { fleet, groups }: ClusterState,
  growth: Growth,
): Limit<Choice, never>[] {
  const spot = planned.filter(({ market }) => market === 'spot');
  if (spot.length === 0) return [];
  const held = groups.flatMap(({ members, sizes }) =>
    members.flatMap(({ machine, trouble }) => {
      const [purchase, template] = [purchaseOf(fleet, machine), sizes.templateOfMachine(machine)];
      return purchase.market === 'spot' && template && !trouble ? { pool: poolOf(purchase), template } : [];
    }),
  );
  const existing = [...held, ...growth.choices().filter(({ market }) => market === 'spot')];
  const total = sum([...existing, ...spot].map(coresOf));
  const byPool = groupBy(existing, ({ pool }) => pool);
  const roomFor = (choice: Choice) => {
    const cores = coresOf(choice);
    if (cores > LARGE_NODE_CORES && cores > total * POOL_SHARE * 1.5) return 0;
    const share = Math.max(1, Math.round((total * POOL_SHARE) / cores));
    return Math.max(0, share - (byPool.get(choice.pool)?.length ?? 0));
  };
  // A limit for each of hundreds of pools would slow the planner, so the others only keep out a Node that has no room at all.
  return [
    { room: 0, takes: (choice) => Number(choice.market === 'spot' && roomFor(choice) === 0) },
    ...[...groupBy(spot, ({ pool }) => pool)].map(([pool, [choice]]) => ({
      room: roomFor(choice),
      takes: (other: Choice) => Number(other.market === 'spot' && other.pool === pool),
    })),
  ];
}

/** Shares the planned cores among similar sets, the smallest first. */
export function balanceLimits(
  planned: Choice[],
  candidates: Group[],
  { options }: ClusterState,
  growth: Growth,
): Limit<Choice, never>[] {
  if (!options.balance) return [];
  const familyOf = (group: Group) =>
    candidates.find((other) => other === group || areSimilar(group, other, options));
  return [...groupBy(candidates, familyOf).values()].flatMap((family) => {
    const cores = planned.filter(({ group }) => family.includes(group)).map(coresOf);
    if (family.length < 2 || cores.length === 0) return [];
    const unit = Math.min(...cores, ...(family[0].offerings.length > 0 ? [LARGE_NODE_CORES / 2] : []));
    const shares = family.map((group) => ({ group, size: growth.coresIn(group), room: 0 }));
    for (let left = sum(cores); left > 0 && unit > 0; left -= unit) {
      const smallest = shares.reduce((a, b) => (b.size + b.room < a.size + a.room ? b : a));
      smallest.room += unit;
    }
    return shares.map(({ group, room }) => ({
      room,
      takes: (choice: Choice) => (choice.group === group ? coresOf(choice) : 0),
    }));
  });
}
