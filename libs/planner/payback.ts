// What a move must save. The charges make every move lower the fleet's price, so no chain of moves can loop.
import type { Choice, Priced } from './types.js';

/** A move must have paid for itself by then. */
const PAYBACK_HOURS = 8;
/** For so long, old and new Nodes are taken to run side by side. */
const OVERLAP_HOURS = 10 / 60;
/** In dollars, for each pod. */
const EVICTION_PRICE = 0.001;
/** Spot capacity may be taken back, and its price may not last. */
const SPOT_MARGIN = 0.1;
/** In dollars an hour, after the charges. */
export const MIN_SAVING = 0.005;

const steady = ({ hourly, steadyHourly = hourly }: Priced) => steadyHourly;

/** The price of a new Node, with the charge for the overlap. */
export function priceToAdd(choice: Choice): number {
  return steady(choice) * (1 + OVERLAP_HOURS / PAYBACK_HOURS + (choice.market === 'spot' ? SPOT_MARGIN : 0));
}

/** What the removal of a Node saves, less the charge for its evictions. */
export function priceToKeep(node: Priced & { pods: readonly unknown[] }): number {
  return Math.max(0, steady(node) - (node.pods.length * EVICTION_PRICE) / PAYBACK_HOURS);
}

export function pays(remove: readonly Parameters<typeof priceToKeep>[0][], add: readonly Choice[]): boolean {
  const saved = remove.reduce((sum, node) => sum + priceToKeep(node), 0);
  return saved - add.reduce((sum, choice) => sum + priceToAdd(choice), 0) >= MIN_SAVING;
}
