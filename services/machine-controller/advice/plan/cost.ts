// How an input would change what the fleet costs.
import type { CostChange, PlanResponse } from '../../../../libs/gen/drover/v1/advice.js';
import { ApplyOutcome } from '../../../../libs/gen/drover/v1/controller.js';
import type { Fleet } from '../../../../libs/model/fleet/fleet.js';
import { chosenTypeOf } from '../../../../libs/model/machine-set/chosen-size.js';
import { currencyOf, nextPriceOf, priceOf } from '../../../../libs/model/queries/prices.js';
import { billsOf, isBilled } from '../../../../libs/model/queries/spend.js';
import { replacementType } from '../../machine-set/replacement-size.js';
import type { World } from '../../shell/decision.js';

/** So many Machines more or fewer, at this price. */
type Term = [count: number, hourly: number | undefined];

/** `after` has the input applied. Where no price is read or listed, nothing is said of cost. */
export function withCosts(
  responses: PlanResponse[],
  { fleet, policy, now }: World,
  after: Fleet,
): PlanResponse[] {
  if (!policy.priceRefresh && after.count('PriceList') === 0) return responses;
  // The last list stands for them all.
  const lastList = responses.findLast(
    ({ object, outcome }) =>
      object?.kind === 'PriceList' && outcome !== ApplyOutcome.REFUSED && outcome !== ApplyOutcome.UNCHANGED,
  );
  return responses.map((response) => {
    const terms = response === lastList ? repriced(fleet, after) : termsOf(response, after, now);
    return terms.length > 0 ? { ...response, cost: changeOf(terms, currencyOf(after)) } : response;
  });
}

function termsOf({ object, machines }: PlanResponse, fleet: Fleet, now: number): Term[] {
  if (!object || !machines) return [];
  const [set, machine] = [fleet.machineSet(object), fleet.machine(object)];
  if (machine) return machines.create > 0 ? [[1, priceOf(fleet, machine)?.hourly]] : [];
  if (!set) return [];
  const next = nextPriceOf(fleet, set)?.hourly;
  const named = (name: string) => fleet.machine({ ...object, kind: 'Machine', name, uid: '' });
  const successorPrice = (name: string) => {
    const ending = named(name);
    const chosen = ending && chosenTypeOf(ending);
    return chosen ? nextPriceOf(fleet, set, replacementType(chosen, set, fleet, now))?.hourly : next;
  };
  const paidFor = (name: string) => {
    const ending = named(name);
    return ending && isBilled(ending) ? priceOf(fleet, ending)?.hourly : 0;
  };
  // With only one side of a replacement known, a part of the sum would pass for a saving.
  const replaced = machines.replace.map((name): Term => {
    const [paid, due] = [paidFor(name), successorPrice(name)];
    return [1, due && paid !== undefined ? due - paid : undefined];
  });
  const removed = machines.remove.map((name): Term => [-1, paidFor(name)]);
  return [...(machines.create > 0 ? [[machines.create, next] satisfies Term] : []), ...replaced, ...removed];
}

/** A Machine that had no price, or one in another currency, has no change to tell. */
function repriced(before: Fleet, after: Fleet): Term[] {
  const isComparable = currencyOf(before) === currencyOf(after);
  return billsOf(before).map(({ machine, price }) => {
    const now = priceOf(after, machine)?.hourly;
    return [1, isComparable && price && now ? now - price.hourly : undefined];
  });
}

function changeOf(terms: Term[], currency: string): CostChange {
  const known = terms.filter(([, hourly]) => hourly !== undefined);
  const hourly = known.reduce((sum, [count, price = 0]) => sum + count * price, 0);
  const unpriced = terms.reduce(
    (sum, [count, price]) => sum + (price === undefined ? Math.abs(count) : 0),
    0,
  );
  return { hourly: known.length > 0 ? hourly : undefined, unpriced, currency };
}
