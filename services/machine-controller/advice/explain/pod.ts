import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { DisputeStage } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { qualifiedName } from '../../../../libs/kube/objects.js';
import { annotationOf, isDaemon, isFinished, scheduledCondition } from '../../../../libs/kube/pods.js';
import type { Pod } from '../../../../libs/kube/scheduling.js';
import { MAX_REFUSALS, workloadOf } from '../../../../libs/model/autoscaler/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { clusterAutoscalerSpec, removalOptions } from '../../../../libs/model/queries/scale-down.js';
import { loadOfMachine } from '../../../../libs/model/queries/sizes.js';
import { likenessOf } from '../../../../libs/scheduler/likeness.js';
import { trimPod } from '../../../../libs/scheduler/shape.js';
import { parseDuration } from '../../../../libs/schema/duration.js';
import { describeStage } from '../../../../libs/views/autoscaler-summary.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import type { World } from '../../shell/decision.js';
import {
  CHECK_THE_AUTOSCALER,
  grownPoints,
  hopefulPoints,
  obstaclePoints,
  TURN_AUTOSCALING_ON,
} from './growth.js';
import { problemPoints } from './machine-set.js';
import { pointsOnNodeOf } from './pod-node.js';
import { type Explanation, explanation, point, whileObserving } from './point.js';

/** A running autoscaler has recorded something of a pod by then. */
const DECISION_MS = 10_000;

const BELIEVE_THE_SCHEDULER =
  "Go by the scheduler's message: it applies a rule that the autoscaler does not know. If a Node of some set would help, scale that set yourself.";

export function explainPod(pod: Pod, world: World): Explanation {
  const { spec, status, metadata } = pod;
  const state = `Pod ${qualifiedName(pod)} is ${status.phase ?? 'Pending'}`;
  const ofNode = spec.nodeName && !isFinished(pod) ? pointsOnNodeOf(pod, spec.nodeName, world) : [];
  if (metadata.deletionTimestamp)
    return explanation(`Pod ${qualifiedName(pod)} is being deleted.`, ofNode, false);
  if (ofNode.length > 0) {
    const room = [...refusalPoints(pod, world), ...grownPoints(workloadOf(pod), 'its workload', world)];
    const summary = `Pod ${qualifiedName(pod)} was last reported ${status.phase ?? 'Pending'} on Node ${spec.nodeName}.`;
    return explanation(summary, [...ofNode, ...room, ...problemPoints(world.fleet)]);
  }
  if (spec.nodeName) {
    const advice = `See \`kubectl describe pod ${metadata.name} -n ${metadata.namespace}\`, and \`drover explain node ${spec.nodeName}\`.`;
    const points =
      status.phase === 'Pending' ? [point('It waits for its kubelet to start it.', { advice })] : [];
    return explanation(
      `${state} on Node ${spec.nodeName}, so it waits for no Machine.`,
      points,
      points.length === 0 && status.phase !== 'Failed',
    );
  }
  const scheduling = scheduledCondition(pod);
  if (!scheduling) {
    const advice = 'If that lasts, check the scheduler that its schedulerName names.';
    return explanation(`${state}.`, [point('No scheduler has looked at it yet.', { advice })]);
  }
  const scheduler = point(`The scheduler says: ${scheduling.message ?? scheduling.reason}`);
  const points = scheduling.reason === 'Unschedulable' ? autoscalerPoints(pod, world) : [];
  return explanation(`${state}.`, [scheduler, ...points]);
}

function autoscalerPoints(pod: Pod, world: World): Point[] {
  const { fleet } = world;
  const passedOver = whyPassedOver(pod, world);
  if (passedOver) return [passedOver];

  const refusal = refusalPoints(pod, world);
  const own = [
    ...disputePoints(pod, world),
    ...(refusal.length > 0
      ? refusal
      : [...expectationPoints(pod, world), ...grownPoints(workloadOf(pod), 'its workload', world)]),
  ];
  const found = [
    ...whileObserving(fleet),
    ...(own.length > 0 ? own : hopefulPoints(world)),
    ...problemPoints(fleet),
  ];
  return found.length > 0 ? found : [silencePoint(pod, world)];
}

function whyPassedOver(pod: Pod, { fleet, now }: World): Point | undefined {
  const { spec, status, metadata } = pod;
  // Drover itself nominates pods for the Nodes that it has planned.
  const isPlanned = fleet.linkedTo(status.nominatedNodeName ?? '').some((each) => loadOfMachine(each, fleet));
  if (status.nominatedNodeName && !isPlanned)
    return point(`It waits for the pods that it preempts on Node ${status.nominatedNodeName}.`);
  if (isDaemon(pod))
    return point("A DaemonSet's pod is meant for one Node, so no other would help.", {
      advice: 'Make room on that Node.',
    });
  const settings = clusterAutoscalerSpec(fleet);
  if (!settings)
    return point('Autoscaling is off, since there is no ClusterAutoscaler.', { advice: TURN_AUTOSCALING_ON });
  const threshold = removalOptions(settings).priorityThreshold;
  if ((spec.priority ?? 0) < threshold) {
    const advice = "Raise its priority, or lower the ClusterAutoscaler's podPriorityThreshold.";
    return point(`No Node is added for a pod whose priority is below ${threshold}.`, { advice });
  }
  const delays = [settings.scaleUp?.newPodScaleUpDelay, annotationOf(pod, 'pod-scale-up-delay')];
  const delay = Math.max(...delays.map((each) => parseDuration(each ?? '') ?? 0));
  const countsAt = Date.parse(metadata.creationTimestamp) + delay;
  if (delay === 0 || countsAt <= now) return undefined;
  const advice =
    "Wait, or lower the ClusterAutoscaler's newPodScaleUpDelay and the pod's pod-scale-up-delay.";
  return point(`It is too new: no Node is added for it before ${timestamp(countsAt)}.`, { advice });
}

function refusalPoints(pod: Pod, world: World): Point[] {
  const groups = autoscalerOf(world.fleet).refusals[workloadOf(pod)]?.groups ?? [];
  // A group names only its first few pods.
  const own = groups.find(({ pods }) => pods.includes(pod.metadata.name));
  const whom = own || groups.length === 1 ? 'it' : 'some pods of its workload';
  return (own ? [own] : groups).flatMap(({ reasons, obstacles }) =>
    obstaclePoints(whom, reasons, obstacles, world),
  );
}

function disputePoints(pod: Pod, { fleet }: World): Point[] {
  const dispute = autoscalerOf(fleet).disputes[likenessOf(trimPod(pod))];
  if (!dispute || dispute.stage === DisputeStage.OVER) return [];
  const isFinal = dispute.stage === DisputeStage.GIVEN_UP || dispute.stage === DisputeStage.HELD;
  const text = `The autoscaler saw room for it on Node ${dispute.node}, and believes the scheduler: ${describeStage(dispute)}.`;
  return [point(text, isFinal ? { advice: BELIEVE_THE_SCHEDULER } : {})];
}

function expectationPoints(pod: Pod, { fleet }: World): Point[] {
  const detail = autoscalerOf(fleet).expectations[workloadOf(pod)];
  const advice = 'If that lasts, see `kubectl describe node` for that Node, and `drover get removals`.';
  return detail ? [point(`The autoscaler adds no Node for it: ${detail}.`, { advice })] : [];
}

function silencePoint({ metadata }: Pod, { fleet, now }: World): Point {
  const { refusals, disputes, expectations } = autoscalerOf(fleet);
  if ([refusals, disputes, expectations].some((kept) => Object.keys(kept).length >= MAX_REFUSALS)) {
    const advice = `See its NotTriggerScaleUp event in \`kubectl describe pod ${metadata.name} -n ${metadata.namespace}\`.`;
    return point(
      `The log keeps the reasons of ${MAX_REFUSALS} waiting workloads, and has no place for its own.`,
      { advice },
    );
  }
  return now - Date.parse(metadata.creationTimestamp) > DECISION_MS
    ? point(
        'The autoscaler has nothing on record for it. Either room has only just come, or the autoscaler is not at work.',
        { advice: CHECK_THE_AUTOSCALER },
      )
    : point('The autoscaler has recorded no decision for it yet.', { advice: 'Ask again in a few seconds.' });
}
