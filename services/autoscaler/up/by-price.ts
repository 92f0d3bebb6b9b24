// Buys the cheapest Nodes for some pods, out of the sizes of some sets.
import type { Pod } from '../../../libs/kube/scheduling.js';
import { planNodes } from '../../../libs/planner/plan-nodes.js';
import type { Limit, NewNode } from '../../../libs/planner/types.js';
import { addFromTemplate } from '../../../libs/scheduler/estimate.js';
import { placeAll } from '../../../libs/scheduler/move.js';
import { spreadsOf } from '../../../libs/scheduler/pod-terms.js';
import { requestsOf } from '../../../libs/scheduler/resources.js';
import { NodeLabel } from '../../../libs/schema/well-known.js';
import { groupBy } from '../../../libs/util/collections.js';
import { GIB } from '../options.js';
import { acceleratorsIn } from '../state/accelerators.js';
import { type Choice, choicesIn, isOnSale, isReclaimed } from '../state/choices.js';
import { offersDevicesByClaim } from '../state/from-zero.js';
import type { Group } from '../state/groups.js';
import { hasDiedOut } from '../state/outage.js';
import { sizeNameOf } from '../state/sized-set.js';
import { balanceLimits, coresOf, poolLimits } from './evenness.js';
import { priorityOf } from './expanders.js';
import type { Plan } from './growth.js';

/** How much more an even layout may cost than the cheapest. */
const DEAREST_EVENNESS = 1.25;
/** Keeps a lower tier's Nodes to the pods that need their zone. */
const LAST_RESORT = 1000;
/** The share of the planner's work that is enough to tell what the cheapest layout costs, and where it crowds. */
const DRAFT_EFFORT = 1 / 16;

/** A choice as the planner sees it. Its price is only a weight. */
interface Candidate extends Pick<Choice, 'id' | 'market' | 'template'> {
  hourly: number;
  choice: Choice;
}

interface Layout {
  nodes: NewNode<Candidate>[];
  left: Pod[];
}

/** Gives the pods that are left. `mostNodes` is for all the sets together. */
export function buyByPrice(
  pods: Pod[],
  groups: Group[],
  plan: Plan,
  mostNodes = Number.POSITIVE_INFINITY,
): Pod[] {
  const { clusterState, growth } = plan;
  const wanted = new Set(pods.flatMap((pod) => Object.keys(requestsOf(pod))));
  const choices = groups
    .filter((group) => growth.nodesLeftIn(group) > 0)
    .flatMap((group) => withoutIdleGpus(choicesIn(group, clusterState), wanted))
    .filter(isOnSale);
  const tiers = tiersOf(choices, plan);
  const before = growth.nodeCount();
  let left = pods;
  for (const [index, tier] of tiers.entries()) {
    const room = mostNodes - (growth.nodeCount() - before);
    if (left.length === 0 || room <= 0) break;
    const candidates = [
      ...tier.map((choice) => candidateOf(choice)),
      ...(left.some(spreadsOverZones) ? inOtherZones(tier, tiers.slice(index + 1)) : []),
    ];
    const limits = [...growth.limitsOn(groups), ...(Number.isFinite(room) ? [{ room, takes: () => 1 }] : [])];
    const layout = evenLayout(left, candidates, limits, plan);
    for (const { choice, pods: planned } of layout.nodes) growth.buy(choice.choice, planned, choices.length);
    left = layout.left;
  }
  return left;
}

/** A GPU that no pod asks for is no bargain: its Node counts as starting until a driver has loaded. */
function withoutIdleGpus(choices: Choice[], wanted: ReadonlySet<string>): Choice[] {
  const acceleratorsOf = ({ template }: Choice) => acceleratorsIn(template.capacity, template.host.labels);
  const useful = choices.filter(
    (each) => acceleratorsOf(each).length === 0 || acceleratorsOf(each).some((name) => wanted.has(name)),
  );
  const byClaim = choices[0] && offersDevicesByClaim(choices[0].group.set);
  return useful.length > 0 && !byClaim ? useful : choices;
}

/** The better tier first. Without a price, the template's own size comes first, as in a set that has no other. */
function tiersOf(choices: Choice[], { clusterState }: Plan): Choice[][] {
  const ranked = [...groupBy(choices, ({ group }) => group)].flatMap(([group, own]) => {
    const ofGroup = [Number(hasDiedOut(group, clusterState)), -priorityOf(group, clusterState)];
    return own.map((choice) => {
      const pricing = choice.hourly ? 0 : sizeNameOf(choice.instanceType, group.set) ? 2 : 1;
      return { choice, rank: [...ofGroup, Number(isReclaimed(choice)), pricing] };
    });
  });
  return [...groupBy(ranked, ({ rank }) => rank.join()).values()]
    .sort(
      ([{ rank: a }], [{ rank: b }]) =>
        a.map((each, at) => Math.sign(each - (b[at] ?? 0))).find(Boolean) ?? 0,
    )
    .map((tier) => tier.map(({ choice }) => choice));
}

/** Without a price, a size weighs what it holds. */
function candidateOf(choice: Choice, factor = 1): Candidate {
  const { id, market, template, hourly } = choice;
  const { capacity, host } = template;
  const gpus = acceleratorsIn(capacity, host.labels).reduce((sum, name) => sum + (capacity[name] ?? 0), 0);
  const weight = hourly ?? 0.03 * coresOf(choice) + (0.004 * (capacity.memory ?? 0)) / GIB + gpus;
  return { id, market, template, hourly: weight * factor, choice };
}

const spreadsOverZones = (pod: Pod) =>
  spreadsOf(pod).some(({ scope }) => scope.topologyKey !== NodeLabel.hostname);

/** Planned one tier at a time, pods that spread would get a small Node for every few. */
function inOtherZones(tier: Choice[], lower: Choice[][]): Candidate[] {
  const zoneOf = ({ template }: Choice) => template.host.labels[NodeLabel.zone];
  const covered = new Set(tier.map(zoneOf));
  return lower.flatMap((choices) => {
    const fresh = choices.filter((choice) => !covered.has(zoneOf(choice)));
    for (const choice of fresh) covered.add(zoneOf(choice));
    return fresh.map((choice) => candidateOf(choice, LAST_RESORT));
  });
}

/** The cheapest layout, or an even one if that costs little more. It stays in the simulation. */
function evenLayout(
  pods: Pod[],
  candidates: Candidate[],
  limits: Limit<Choice, never>[],
  plan: Plan,
): Layout {
  const { clusterState, simulation, growth } = plan;
  const groups = [...new Set(candidates.map(({ choice }) => choice.group))];
  const namePrefix = `new/${growth.nodeCount()}/`;
  const layOut = (some: Pod[], bounds: typeof limits, earlier: Layout['nodes'] = [], effort = 1): Layout => {
    const { nodes, left } = planNodes({
      simulation,
      pods: some,
      choices: candidates,
      limits: bounds.map((limit) => ({
        room: limit.room - takenBy(earlier, limit),
        takes: ({ choice }: Candidate) => limit.takes(choice),
      })),
      namePrefix,
      effort,
    });
    return { nodes: [...earlier, ...nodes], left };
  };
  const cheapestWith = (effort: number) =>
    simulation.attempt(
      () => layOut(pods, limits, [], effort),
      () => false,
    );
  const unevenness = (layout: Layout) => {
    const planned = layout.nodes.map(({ choice }) => choice.choice);
    const evenness = [
      ...poolLimits(planned, clusterState, growth),
      ...balanceLimits(planned, groups, clusterState, growth),
    ];
    return evenness.some((limit) => takenBy(layout.nodes, limit) > limit.room) && { layout, evenness };
  };
  // Spot Nodes often crowd into one pool. A draft shows that, and spares a search for a layout that is not taken.
  const draft = candidates.some(({ market }) => market === 'spot') ? cheapestWith(DRAFT_EFFORT) : undefined;
  if (draft?.left.length === pods.length) return draft;
  const crowded = draft && unevenness(draft);
  const searched = crowded ? undefined : cheapestWith(1);
  const uneven = searched ? unevenness(searched) : crowded;
  if (uneven) {
    const { layout: cheapest, evenness } = uneven;
    const isGood = ({ nodes, left }: Layout) =>
      left.length <= cheapest.left.length && costOf(nodes) <= costOf(cheapest.nodes) * DEAREST_EVENNESS;
    const even = simulation.attempt(() => {
      const first = layOut(pods, [...limits, ...evenness]);
      return first.left.length > cheapest.left.length ? layOut(first.left, limits, first.nodes) : first;
    }, isGood);
    if (isGood(even)) return even;
  }
  const cheapest = searched ?? cheapestWith(1);
  for (const { name, choice, pods: own } of cheapest.nodes) {
    addFromTemplate(simulation, choice.template, name);
    for (const pod of own) simulation.place(pod, name);
  }
  // The planner may have found room for some on the hosts that were there.
  const bought = new Set([...cheapest.nodes.flatMap((node) => node.pods), ...cheapest.left]);
  const stranded = placeAll(
    simulation,
    pods.filter((pod) => !bought.has(pod)),
  );
  return { nodes: cheapest.nodes, left: [...cheapest.left, ...stranded] };
}

const takenBy = (nodes: Layout['nodes'], limit: Limit<Choice, never>) =>
  nodes.reduce((sum, { choice }) => sum + limit.takes(choice.choice), 0);

const costOf = (nodes: Layout['nodes']) => nodes.reduce((sum, { choice }) => sum + choice.hourly, 0);
