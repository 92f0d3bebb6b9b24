// Buys Nodes for the pods whose rules only the simulation knows.
import type { Pod } from '../kube/scheduling.js';
import { estimate } from '../scheduler/estimate.js';
import { placeAll } from '../scheduler/move.js';
import { sampleOf } from '../scheduler/shape.js';
import { placeChecked } from './model.js';
import type { Purchase } from './purchase.js';
import type { Choice } from './types.js';

/** Choices are compared on about this many pods. The one that is chosen is sized on all. */
const SAMPLE_SIZE = 100;
/** Pods that spread over zones can take a round for each Node. */
const MAX_ROUNDS = 30;

/** In each round, takes the cheapest of the choices that place the most pods. Gives the pods that are left. */
export function buyByFirstFit<C extends Choice>(
  pods: Pod[],
  choices: readonly C[],
  purchase: Purchase<C>,
): Pod[] {
  const { simulation } = purchase;
  const rehearse = (choice: C, some: Pod[]) =>
    simulation.attempt(
      () =>
        estimate(simulation, some, choice.template, {
          maxHosts: purchase.roomFor(choice),
          namePrefix: 'trial/',
        }),
      () => false,
    );
  let left = pods;
  for (let round = 0; left.length > 0 && round < MAX_ROUNDS; round++) {
    const sample = sampleOf(left, SAMPLE_SIZE);
    const offers = choices.map((choice) => {
      const { hosts, placed } = rehearse(choice, sample);
      return { choice, placed: placed.size, each: (hosts.length * choice.hourly) / placed.size };
    });
    // A Node that is too small for a pod and its companions would strand them.
    const [best] = offers
      .filter(({ placed }) => placed > 0)
      .sort((a, b) => b.placed - a.placed || a.each - b.each);
    if (!best) break;
    const { hosts, placed } = rehearse(best.choice, left);
    const names = new Map(hosts.map((host) => [host, purchase.add(best.choice)]));
    const placements = new Map([...placed].map(([pod, host]) => [pod, names.get(host) ?? host]));
    const refused = new Set(placeChecked(simulation, placements));
    for (const [pod, host] of placements) if (!refused.has(pod)) purchase.placements.set(pod, host);
    const rest = left.filter((pod) => !purchase.placements.has(pod));
    left = placeAll(simulation, rest, undefined, purchase.placements);
  }
  return left;
}
