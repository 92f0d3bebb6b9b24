// Why no set grows for a pod. A refusal is recorded when its reasons change, and not for each pod or pass.

import { Obstacle } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import type { Pod } from '../../../libs/kube/scheduling.js';
import { MAX_REFUSALS, workloadOf } from '../../../libs/model/autoscaler/state.js';
import { addFromTemplate } from '../../../libs/scheduler/estimate.js';
import { shapeOf } from '../../../libs/scheduler/shape.js';
import type { Simulation } from '../../../libs/scheduler/simulation.js';
import { groupBy } from '../../../libs/util/collections.js';
import { jsonEqual } from '../../../libs/util/json.js';
import { listOf } from '../../../libs/util/text.js';
import type { DecisionBuilder } from '../decision.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { isUnschedulable } from '../state/pods.js';
import type { Plan } from './grow.js';
import type { Cause } from './growth.js';

const NAMED_PODS = 5;
const GROUPS_PER_WORKLOAD = 3;
const TRIAL_HOST = 'trial';

/** For each pod, what keeps each set from growing for it. */
export function whyNoGrowth(pods: Pod[], { clusterState: { groups }, simulation, growth }: Plan) {
  const misfits = pods.length > 0 ? groups.map((group) => misfitsOf(group, pods, simulation)) : [];
  return pods.map((_, position) => {
    const causes = groups.map((group, index) => ({
      name: group.set.ref.name,
      ...(misfits[index]?.[position] ?? growth.obstacleOf(group)),
    }));
    const obstacles = [...new Set(causes.map(({ obstacle }) => obstacle))].sort();
    return {
      reasons: describe(causes),
      obstacles: causes.length > 0 ? obstacles : [Obstacle.NO_AUTOSCALED_SET],
    };
  });
}

/** Of all workloads but these. Gives how many it ended. */
export function endRefusals(
  workloads: ReadonlyMap<string, unknown>,
  { recorded }: ClusterState,
  decision: DecisionBuilder,
): number {
  const ended = Object.keys(recorded.refusals).filter((workload) => !workloads.has(workload));
  for (const workload of ended) decision.record('refusalEnded', { workload });
  return ended.length;
}

export function recordRefusals(refused: Pod[], plan: Plan, decision: DecisionBuilder): void {
  const { recorded } = plan.clusterState;
  const alike = [...groupBy(refused, shapeOf).values()];
  const samples = alike.map(([pod]) => pod);
  const reasonsOf = new Map<Pod, string>();
  const obstaclesOf = new Map<string, Obstacle[]>();
  for (const [shape, { reasons, obstacles }] of whyNoGrowth(samples, plan).entries()) {
    const pods = alike[shape] ?? [];
    obstaclesOf.set(reasons, obstacles);
    for (const pod of pods) reasonsOf.set(pod, reasons);
    decision.act({
      type: 'tellPods',
      pods: pods.filter(isUnschedulable),
      reason: 'NotTriggerScaleUp',
      message: `pod didn't trigger scale-up: ${reasons}`,
    });
  }

  const workloads = groupBy(refused, workloadOf);
  const ended = endRefusals(workloads, plan.clusterState, decision);
  // Only so many are kept in the log. Every pending pod still gets its event.
  let room = MAX_REFUSALS - Object.keys(recorded.refusals).length + ended;
  for (const [workload, pods] of workloads) {
    const known = recorded.refusals[workload];
    const found = [...groupBy(pods, (pod) => reasonsOf.get(pod) ?? '')]
      .sort(([a], [b]) => (a < b ? -1 : 1))
      .slice(0, GROUPS_PER_WORKLOAD)
      .map(([reasons, each]) => ({
        reasons,
        obstacles: obstaclesOf.get(reasons) ?? [],
        pods: each.slice(0, NAMED_PODS).map(({ metadata }) => metadata.name),
      }));
    const texts = (all: typeof found) => all.map(({ reasons, obstacles }) => [reasons, obstacles]);
    if (known ? !jsonEqual(texts(known.groups), texts(found)) : room-- > 0)
      decision.record('scaleUpRefused', { workload, groups: found });
  }
}

/** For each pod, why it would not fit a new Node of the set. That matters more than why the set cannot grow. */
function misfitsOf({ template }: Group, pods: Pod[], simulation: Simulation): (Cause | undefined)[] {
  if (!template) return [];
  return simulation.attempt(
    () => {
      addFromTemplate(simulation, template, TRIAL_HOST);
      return pods
        .map((pod) => simulation.whyNot(pod, TRIAL_HOST))
        .map((text) => (text === undefined ? undefined : { obstacle: Obstacle.MISFIT, text }));
    },
    () => false,
  );
}

function describe(causes: { name: string; text: string }[]): string {
  if (causes.length === 0) return 'no MachineSet is autoscaled';
  const sorted = causes.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const parts = [...groupBy(sorted, ({ text }) => text)].map(
    ([cause, sets]) => `${listOf(sets.map(({ name }) => name))}: ${cause}`,
  );
  return listOf(parts, '; ');
}
