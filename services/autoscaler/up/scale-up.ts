// Grows sets until every pending pod has room, or no set can give it any.

import { ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { workloadOf } from '../../../libs/model/autoscaler/state.js';
import { estimate } from '../../../libs/scheduler/estimate.js';
import { placeAll } from '../../../libs/scheduler/move.js';
import { shapeOf } from '../../../libs/scheduler/shape.js';
import type { Simulation } from '../../../libs/scheduler/simulation.js';
import { groupBy } from '../../../libs/util/collections.js';
import { counted, listOf } from '../../../libs/util/text.js';
import type { DecisionBuilder } from '../decision.js';
import type { Forecast } from '../forecast.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { balance } from './balance.js';
import { choose, type Offer } from './expanders.js';
import { Growth } from './growth.js';
import { recordRefusals } from './refusals.js';

/** Pods that spread over zones can take a round for each Node. The next decision follows at once. */
const MAX_ROUNDS = 20;
/** Sets are compared on about this many pods. The one that is chosen is sized on all. */
const SAMPLE_SIZE = 300;
const NAMED_WORKLOADS = 100;

/** `forecast` is needed only if a pod is pending. */
export function scaleUp(
  clusterState: ClusterState,
  forecast: Forecast | undefined,
  decision: DecisionBuilder,
): void {
  const growth = new Growth(clusterState, decision);
  const helped = new Map<Group, Pod[]>();
  let waiting = forecast?.waiting ?? [];
  let exhausted = false;

  for (let round = 0; forecast && waiting.length > 0 && round < MAX_ROUNDS; round++) {
    const { simulation } = forecast;
    const sample = sampleOf(waiting);
    const offers = clusterState.groups.flatMap((group) => offerOf(group, sample, simulation, growth) ?? []);
    const chosen = choose(offers, clusterState);
    // A set that is busy with another order may be free at the next decision.
    exhausted =
      !chosen && !clusterState.groups.some(({ set, backoff }) => decision.hasOrderFor(set) && !backoff);
    if (!chosen) break;
    const needed = () => offerOf(chosen.group, waiting, simulation, growth)?.nodes ?? 0;
    for (const { offer, nodes } of balance({ chosen, offers, needed }, growth, clusterState.options)) {
      const { group, template } = offer;
      const maxHosts = Math.min(nodes, growth.roomIn(group));
      const { hosts, placed } = estimate(simulation, waiting, template, {
        maxHosts,
        namePrefix: `new/${round}/${group.id}/`,
      });
      growth.add(group, hosts.length);
      helped.set(group, [...(helped.get(group) ?? []), ...placed.keys()]);
      waiting = waiting.filter((pod) => !placed.has(pod));
    }
    waiting = placeAll(simulation, waiting);
  }

  if (exhausted || waiting.length === 0)
    recordRefusals(waiting, clusterState, { simulation: forecast?.simulation, growth }, decision);
  if (clusterState.options.enforceMinimum) {
    for (const group of clusterState.groups)
      growth.add(group, Math.max(0, Math.min(group.bounds.min - growth.sizeOf(group), growth.roomIn(group))));
  }
  for (const [group, nodes] of growth.added) order(group, nodes, helped.get(group) ?? [], decision);
}

/** Every shape of pod, in its proportion. */
function sampleOf(pods: Pod[]): Pod[] {
  if (pods.length <= SAMPLE_SIZE) return pods;
  const share = SAMPLE_SIZE / pods.length;
  return [...groupBy(pods, shapeOf).values()].flatMap((alike) =>
    alike.slice(0, Math.ceil(alike.length * share)),
  );
}

function offerOf(group: Group, pods: Pod[], simulation: Simulation, growth: Growth): Offer | undefined {
  const { template } = group;
  const maxHosts = growth.roomIn(group);
  if (!template || maxHosts === 0) return undefined;
  const { hosts, placed, refused } = simulation.attempt(
    () => estimate(simulation, pods, template, { maxHosts, namePrefix: 'offer/' }),
    () => false,
  );
  return hosts.length > 0
    ? { group, template, nodes: hosts.length, pods: [...placed.keys()], misfits: refused }
    : undefined;
}

function order({ set, bounds }: Group, nodes: number, pods: Pod[], decision: DecisionBuilder): void {
  if (pods.length === 0) {
    decision.resize(set, nodes, ResizeReason.BELOW_MINIMUM, `its minimum is ${bounds.min}`);
    return;
  }
  const workloads = [...new Set(pods.map(workloadOf))];
  const detail = `${counted(pods.length, 'pending pod')} of ${listOf(workloads)}`;
  decision.resize(set, nodes, ResizeReason.PENDING_PODS, detail, workloads.slice(0, NAMED_WORKLOADS));
  const { replicas } = set.spec;
  const message = `pod triggered scale-up: MachineSet ${set.ref.name} from ${replicas} to ${replicas + nodes} (max: ${bounds.max})`;
  decision.act({ type: 'tellPods', pods, reason: 'TriggeredScaleUp', message });
}
