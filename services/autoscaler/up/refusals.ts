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
import { type Choice, choicesIn } from '../state/choices.js';
import type { ClusterState } from '../state/cluster-state.js';
import { isUnschedulable } from '../state/pods.js';
import type { Plan } from './growth.js';

const NAMED_PODS = 5;
const GROUPS_PER_WORKLOAD = 3;
const TRIAL_HOST = 'trial';

/** For each pod, what keeps each set from growing for it. */
export function whyNoGrowth(pods: Pod[], { clusterState, simulation, growth }: Plan) {
  const { groups } = clusterState;
  const fits =
    pods.length > 0 ? groups.map((group) => fitsOf(choicesIn(group, clusterState), pods, simulation)) : [];
  return pods.map((_, position) => {
    const causes = groups.map((group, index) => {
      const { fitting = [], misfit } = fits[index]?.[position] ?? {};
      // That it would not fit matters more than why the set cannot grow.
      const cause =
        misfit && fitting.length === 0
          ? { obstacle: Obstacle.MISFIT, text: misfit }
          : growth.obstacleOf(group, fitting);
      return { name: group.set.ref.name, ...cause };
    });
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

/** For each pod, the choices whose new Node it would fit, and why not the largest of the others. */
function fitsOf(choices: Choice[], pods: Pod[], simulation: Simulation) {
  const fits = pods.map((pod) => ({ pod, fitting: [] as Choice[], misfit: '' }));
  const bulkOf = ({ template: { capacity } }: Choice) => (capacity.cpu ?? 0) * (capacity.memory ?? 0);
  for (const choice of choices.toSorted((a, b) => bulkOf(b) - bulkOf(a))) {
    simulation.attempt(
      () => {
        addFromTemplate(simulation, choice.template, TRIAL_HOST);
        for (const fit of fits) {
          const text = simulation.whyNot(fit.pod, TRIAL_HOST);
          if (text === undefined) fit.fitting.push(choice);
          else
            fit.misfit ||= choice.instanceType ? `no size will do (${choice.instanceType}: ${text})` : text;
        }
      },
      () => false,
    );
  }
  return fits;
}

function describe(causes: { name: string; text: string }[]): string {
  if (causes.length === 0) return 'no MachineSet is autoscaled';
  const sorted = causes.toSorted((a, b) => (a.name < b.name ? -1 : 1));
  const parts = [...groupBy(sorted, ({ text }) => text)].map(
    ([cause, sets]) => `${listOf(sets.map(({ name }) => name))}: ${cause}`,
  );
  return listOf(parts, '; ');
}
