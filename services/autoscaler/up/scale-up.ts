// Grows sets until every pod and every Headroom has room, or no set can give it any.

import { Addition, type ResizeOrder, ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { workloadOf } from '../../../libs/model/autoscaler/state.js';
import { loadOf } from '../../../libs/planner/loads.js';
import { counted, listOf } from '../../../libs/util/text.js';
import type { DecisionBuilder } from '../decision.js';
import type { Forecast } from '../forecast.js';
import type { Wanted } from '../headroom/wanted.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { isUnschedulable } from '../state/pods.js';
import { recordExpectations } from './expectations.js';
import { growFor } from './grow.js';
import { type Added, Growth } from './growth.js';
import { growForHeadroom } from './headroom.js';
import { rationaleOf } from './rationale.js';
import { endRefusals, recordRefusals } from './refusals.js';
import { closeDisputes, placeDisputed, tryNewNodes } from './trials.js';

const NAMED_WORKLOADS = 100;
/** Keeps the loads of one decision well below a message's size. */
const MAX_LOAD_ENTRIES = 20_000;

/** `forecast` is needed only if a pod or a Headroom asks for room. */
export function scaleUp(
  clusterState: ClusterState,
  forecast: Forecast | undefined,
  wanted: Wanted[],
  decision: DecisionBuilder,
): void {
  const growth = new Growth(clusterState, decision);
  if (forecast) {
    const plan = { clusterState, simulation: forecast.simulation, growth };
    const { left, exhausted } = growFor(forecast.waiting, plan);
    const stuck = tryNewNodes(forecast, plan, decision);
    if (exhausted || left.length === 0) recordRefusals([...left, ...stuck], plan, decision);
    if (wanted.length > 0) growForHeadroom(wanted, forecast, plan, decision);
    placeDisputed(forecast);
  } else endRefusals(new Map(), clusterState, decision);
  closeDisputes(forecast?.refused ?? [], clusterState, decision);
  recordExpectations(forecast, clusterState, decision);

  if (clusterState.options.enforceMinimum) {
    for (const group of clusterState.groups)
      growth.add(group, Math.max(0, Math.min(group.bounds.min - growth.sizeOf(group), growth.roomIn(group))));
  }
  const disputed = new Set(forecast?.refused.flatMap(({ disputed, pods }) => (disputed ? pods : [])));
  const entriesPerNode = MAX_LOAD_ENTRIES / growth.nodeCount();
  for (const [group, added] of growth.added) {
    const sizes = {
      additions: additionsOf(added, entriesPerNode),
      rationale: rationaleOf(group, added, clusterState),
    };
    order(group, added.pods, sizes, disputed, decision);
  }
}

const isImagined = (pod: Pod) => !pod.spec.nodeName && !isUnschedulable(pod);

function additionsOf({ nodes, bought }: Added, mostEntries: number): Addition[] {
  const planned = bought.map(({ choice, pods }) =>
    Addition.create({
      instanceType: choice.instanceType,
      load: Object.fromEntries(
        Object.entries(loadOf(pods.filter((pod) => !isImagined(pod)))).slice(0, mostEntries),
      ),
    }),
  );
  return [...planned, ...Array.from({ length: nodes - bought.length }, () => Addition.create())];
}

function order(
  { set, bounds }: Group,
  pods: Pod[],
  { additions, rationale }: Pick<ResizeOrder, 'additions' | 'rationale'>,
  disputed: ReadonlySet<Pod>,
  decision: DecisionBuilder,
): void {
  const nodes = additions.length;
  if (pods.length === 0) {
    decision.resize(set, nodes, ResizeReason.BELOW_MINIMUM, `its minimum is ${bounds.min}`);
    return;
  }
  const pending = pods.filter((pod) => isUnschedulable(pod) && !disputed.has(pod));
  const displaced = pods.filter(({ spec }) => spec.nodeName);
  const imagined = pods.filter(isImagined);
  const workloadsOf = (some: Pod[]) => [...new Set(some.map(workloadOf))];
  const part = (some: Pod[], noun: string, rest = '') =>
    some.length > 0 ? `${counted(some.length, noun)} of ${listOf(workloadsOf(some))}${rest}` : [];
  const detail = [
    part(pending, 'pending pod'),
    part(displaced, 'pod', ' on dead or leaving Nodes'),
    part(
      pods.filter((pod) => disputed.has(pod)),
      'pod',
      ' that the scheduler refuses where there seems to be room',
    ),
    part(imagined, 'future pod'),
  ].flat();
  const reason = imagined.length < pods.length ? ResizeReason.PENDING_PODS : ResizeReason.HEADROOM;
  decision.grow(
    set,
    additions,
    reason,
    detail.join('; '),
    workloadsOf(pods).slice(0, NAMED_WORKLOADS),
    rationale,
  );
  const { replicas } = set.spec;
  const message = `pod triggered scale-up: MachineSet ${set.ref.name} from ${replicas} to ${replicas + nodes} (max: ${bounds.max})${rationale && `, with ${rationale}`}`;
  if (pending.length > 0)
    decision.act({ type: 'tellPods', pods: pending, reason: 'TriggeredScaleUp', message });
}
