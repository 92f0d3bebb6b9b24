// The cheapest new Nodes for pending pods.
import type { Pod } from '../kube/scheduling.js';
import { placeAll } from '../scheduler/move.js';
import { groupBy } from '../util/collections.js';
import { buyByFirstFit } from './first-fit.js';
import { daemonsOf, pack, placeChecked, type Site } from './model.js';
import { Purchase } from './purchase.js';
import { isTangled } from './rules.js';
import { shortlist } from './shortlist.js';
import type { Choice, NodesPlan, NodesRequest } from './types.js';

/** In the units of `solve`, of which a second has about twenty million. */
const WORK = 3e6;
/** A limit can use up the shortlist, and a spread can open a zone. */
const MAX_ROUNDS = 4;
/**
 * Pods that spread over zones cannot be steered. Each further Node that has room for them is about this likely to
 * leave that room in pieces, so that one more small Node is needed.
 */
const SCATTER_RISK = 0.25;

export function planNodes<C extends Choice>(request: NodesRequest<C>): NodesPlan<C> {
  const { simulation, pods, limits = [], namePrefix = 'planned/', effort = 1 } = request;
  const purchase = new Purchase(simulation, limits, namePrefix);
  const choicesFor = (some: readonly Pod[]) =>
    shortlist(
      request.choices.filter((choice) => purchase.roomFor(choice) > 0),
      simulation.groupAlike(some).map(([pod]) => pod as Pod),
      purchase.limitsLeft(),
      { priceOf: ({ hourly }) => hourly, mostNodes: some.length },
    );
  const unplaced = () => pods.filter((pod) => !purchase.placements.has(pod));

  const tangled = tangledAmong(pods, purchase);
  if (tangled.size > 0) buyByFirstFit([...tangled], choicesFor([...tangled]), purchase);
  for (let round = 0, before = -1; round < MAX_ROUNDS && before < purchase.placements.size; round++) {
    before = purchase.placements.size;
    const plain = unplaced().filter((pod) => !tangled.has(pod));
    if (plain.length > 0) buyByPacking(plain, choicesFor(plain), purchase, (WORK * effort) / 4 ** round);
  }
  const rest = placeAll(simulation, unplaced(), undefined, purchase.placements);
  const left = rest.length > 0 ? buyByFirstFit(rest, choicesFor(rest), purchase) : [];
  purchase.dropEmpty();

  const { placements } = purchase;
  const byHost = groupBy(placements.keys(), (pod) => placements.get(pod));
  const nodes = [...purchase.nodes].map(([name, choice]) => ({ name, choice, pods: byHost.get(name) ?? [] }));
  return { nodes, placements, left, hourly: nodes.reduce((sum, { choice }) => sum + choice.hourly, 0) };
}

/** With the pods that they want to be near, since a tight packing would leave no room beside those. */
function tangledAmong<C extends Choice>(pods: readonly Pod[], { simulation }: Purchase<C>): Set<Pod> {
  const groups = simulation.groupAlike(pods).filter(([pod]) => pod && isTangled(simulation, pod));
  const drawn = groups.flatMap(([pod]) => (pod?.spec.affinity?.podAffinity ? pod : []));
  const companions = pods.filter((pod) => drawn.some((each) => simulation.isDrawnTo(each, pod)));
  return new Set([...groups.flat(), ...companions]);
}

function buyByPacking<C extends Choice>(
  pods: Pod[],
  choices: C[],
  purchase: Purchase<C>,
  work: number,
): void {
  const { simulation } = purchase;
  const groups = simulation.groupAlike(pods, daemonsOf(choices));
  const sites: Site<C>[] = [
    ...[...purchase.nodes.keys()].map((host) => ({ host, own: [], price: 0, takes: [] })),
    ...choices.map((choice) => ({ choice, price: choice.hourly, takes: purchase.takenBy(choice) })),
  ];
  const scatterPrice =
    SCATTER_RISK * choices.reduce((least, { hourly }) => Math.min(least, hourly), choices[0]?.hourly ?? 0);
  const placements = new Map<Pod, string>();
  for (const { site, added } of pack({
    simulation,
    groups,
    sites,
    limits: [...purchase.rooms],
    scatterPrice,
    work,
  })) {
    const host = site.choice ? purchase.add(site.choice) : (site.host as string);
    for (const [group, count] of added) for (const pod of group.splice(0, count)) placements.set(pod, host);
  }
  const refused = new Set(placeChecked(simulation, placements));
  for (const [pod, host] of placements) if (!refused.has(pod)) purchase.placements.set(pod, host);
  purchase.dropEmpty();
}
