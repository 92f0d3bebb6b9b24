import type { Pod } from '../kube/scheduling.js';
import { placeAll } from './move.js';
import type { Simulation } from './simulation.js';

const TRIES = 8;

/**
 * First fit, in the best of several orders. Each begins with the pods that the one before left over, since those
 * have the fewest places to go. Gives the pods that found no host.
 */
export function placeInBestOrder(simulation: Simulation, pods: Pod[]): Pod[] {
  let order = pods;
  let best = { order, left: Number.POSITIVE_INFINITY };
  for (let tries = 0; tries < TRIES && best.left > 0; tries++) {
    const left = simulation.attempt(
      () => placeAll(simulation, order),
      () => false,
    );
    if (left.length < best.left) best = { order, left: left.length };
    order = [...new Set([...left, ...order])];
  }
  return placeAll(simulation, best.order);
}
