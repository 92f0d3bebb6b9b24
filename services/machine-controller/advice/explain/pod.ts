import type { Point } from '../../../../libs/gen/drover/v1/advice.js';
import { Obstacle } from '../../../../libs/gen/drover/v1/autoscaler_log.js';
import { type KubeObject, qualifiedName } from '../../../../libs/kube/objects.js';
import { workloadOf } from '../../../../libs/model/autoscaler/state.js';
import { resourceOf } from '../../../../libs/model/fleet/evolve.js';
import type { MachineSet } from '../../../../libs/model/machine-set/state.js';
import { autoscalerOf } from '../../../../libs/model/queries/autoscaler.js';
import { membersOf } from '../../../../libs/model/queries/membership.js';
import { valueAt } from '../../../../libs/util/json.js';
import type { World } from '../../shell/decision.js';
import { backoffPoints, pointsOfMachines } from './machine-set.js';
import { about, type Explanation, explanation, point, whileObserving } from './point.js';

const CLUSTER_AUTOSCALER = { kind: 'ClusterAutoscaler', namespace: '', name: 'default' };
const DEFAULT_PRIORITY_THRESHOLD = -10;

export interface ExplainedPod extends KubeObject {
  spec: { nodeName?: string; priority?: number };
  status: {
    phase?: string;
    nominatedNodeName?: string;
    conditions?: { type: string; status: string; reason?: string; message?: string }[];
  };
}

const SEE_THE_SET = 'See `drover explain machineset NAME` for a set that cannot grow.';
const REMEDIES: Partial<Record<Obstacle, string>> = {
  [Obstacle.NO_AUTOSCALED_SET]: 'Apply a MachineAutoscaler for a set that the pod fits.',
  [Obstacle.SET_MAXIMUM]: "Raise maxReplicas in the set's MachineAutoscaler.",
  [Obstacle.CLUSTER_LIMIT]: "Raise the ClusterAutoscaler's resourceLimits.",
  [Obstacle.BACKED_OFF]: SEE_THE_SET,
  [Obstacle.UNKNOWN_SIZE]: SEE_THE_SET,
  [Obstacle.UNREADY_NODES]: SEE_THE_SET,
};
const MISFIT = "Change the pod's requests or constraints, or autoscale a MachineSet whose Nodes fit it.";

export function explainPod(pod: ExplainedPod, world: World): Explanation {
  const { spec, status, metadata } = pod;
  const state = `Pod ${qualifiedName(pod)} is ${status.phase ?? 'Pending'}`;
  if (metadata.deletionTimestamp)
    return explanation(`Pod ${qualifiedName(pod)} is being deleted.`, [], false);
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
  const scheduling = status.conditions?.find(({ type }) => type === 'PodScheduled');
  if (!scheduling) {
    const advice = 'If that lasts, check the scheduler that its schedulerName names.';
    return explanation(`${state}.`, [point('No scheduler has looked at it yet.', { advice })]);
  }
  const scheduler = point(`The scheduler says: ${scheduling.message ?? scheduling.reason}`);
  const points = scheduling.reason === 'Unschedulable' ? autoscalerPoints(pod, world) : [];
  return explanation(`${state}.`, [scheduler, ...points]);
}

function autoscalerPoints(pod: ExplainedPod, world: World): Point[] {
  const { fleet } = world;
  const passedOver = whyPassedOver(pod, world);
  if (passedOver) return [passedOver];

  const problems = autoscalerOf(fleet).problems.map((each) => point(`The autoscaler reports: ${each}.`));
  const refusal = refusalPoints(pod, world);
  const found = [
    ...whileObserving(fleet),
    ...(refusal.length > 0 ? refusal : growthPoints(pod, world)),
    ...problems,
  ];
  const advice =
    'If that lasts beyond newPodScaleUpDelay, check that the autoscaler is running, and read its log.';
  return found.length > 0
    ? found
    : [point('The autoscaler has recorded no decision for it yet.', { advice })];
}

function whyPassedOver({ spec, status, metadata }: ExplainedPod, { fleet }: World): Point | undefined {
  if (status.nominatedNodeName)
    return point(`It waits for the pods that it preempts on Node ${status.nominatedNodeName}.`);
  if (metadata.ownerReferences?.some(({ kind, controller }) => controller && kind === 'DaemonSet'))
    return point("A DaemonSet's pod is meant for one Node, so no other would help.", {
      advice: 'Make room on that Node.',
    });
  const settings = resourceOf(fleet.get(CLUSTER_AUTOSCALER));
  if (!settings) {
    const advice =
      'Apply the ClusterAutoscaler "default" and a MachineAutoscaler, or scale a MachineSet yourself.';
    return point('Autoscaling is off, since there is no ClusterAutoscaler.', { advice });
  }
  const threshold = Number(valueAt(settings.spec, 'podPriorityThreshold') ?? DEFAULT_PRIORITY_THRESHOLD);
  if ((spec.priority ?? 0) >= threshold) return undefined;
  const advice = "Raise its priority, or lower the ClusterAutoscaler's podPriorityThreshold.";
  return point(`No Node is added for a pod whose priority is below ${threshold}.`, { advice });
}

function refusalPoints(pod: ExplainedPod, { fleet, now }: World): Point[] {
  const groups = autoscalerOf(fleet).refusals[workloadOf(pod)]?.groups ?? [];
  // A group names only its first few pods.
  const own = groups.find(({ pods }) => pods.includes(pod.metadata.name));
  const whom = own || groups.length === 1 ? 'it' : 'some pods of its workload';
  return (own ? [own] : groups).flatMap(({ reasons, obstacles }) => {
    const remedies = [...new Set(obstacles.flatMap((obstacle) => REMEDIES[obstacle] ?? []))];
    const backedOff = obstacles.includes(Obstacle.BACKED_OFF) ? fleet.machineSets() : [];
    return [
      point(`No MachineSet can grow for ${whom}: ${reasons}.`, { advice: remedies.join(' ') || MISFIT }),
      ...backedOff.flatMap((set) => about(`MachineSet ${set.ref.name}`, backoffPoints(set, fleet, now))),
    ];
  });
}

/** The sets that grew for the pod's workload, else any whose coming Nodes the autoscaler may count on. */
function growthPoints(pod: ExplainedPod, world: World): Point[] {
  const { fleet } = world;
  const coming = (set: MachineSet) => membersOf(fleet, set).filter(({ node }) => !node?.wasEverReady);
  const growing = fleet.machineSets().filter((set) => coming(set).length > 0);
  const grewForIt = growing.filter(({ ref }) => {
    const order = autoscalerOf(fleet).sets[ref.uid]?.order;
    return order?.workloads.includes(workloadOf(pod));
  });
  // It counts on them whoever scaled the set.
  const hopeful = growing.filter((set) => coming(set).some(({ failed }) => !failed));
  return (grewForIt.length > 0 ? grewForIt : hopeful).flatMap((set) => [
    point(
      grewForIt.length > 0
        ? `The autoscaler grew MachineSet ${set.ref.name} for its workload, and it waits for the new Nodes.`
        : `MachineSet ${set.ref.name} has Nodes on their way, which may give it room.`,
    ),
    ...pointsOfMachines(coming(set), world),
  ]);
}
