// Takes each removal a step on: cordon, check again, drain, and only then give up the Machine.

import { RemovalStage } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import { qualifiedName } from '../../../libs/kube/objects.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Removal } from '../../../libs/model/autoscaler/state.js';
import { namedVictimsOf } from '../../../libs/model/queries/removals.js';
import { asksForRelease } from '../../../libs/resources/set-options.js';
import { groupBy } from '../../../libs/util/collections.js';
import { listOf } from '../../../libs/util/text.js';
import type { DecisionBuilder } from '../decision.js';
import type { Forecast } from '../forecast.js';
import { MINUTE } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { annotationOf, isDaemon, isFinished, mustLeave } from '../state/pods.js';
import { spareReplicas } from './assess.js';
import { blockerAmong, isProtected } from './blockers.js';
import { isMarked, isTainted, wasMarkedByDrover } from './cordon.js';
import { whyKept } from './guards.js';
import { utilizationOf } from './utilization.js';

const CORDON_LIMIT_MS = MINUTE;
const EVICTION_LIMIT_MS = 2 * MINUTE;
const POD_END_MARGIN_MS = 30_000;
const DELAY_DELETION_MS = 2 * MINUTE;
const DELAY_DELETION = 'delay-deletion.cluster-autoscaler.kubernetes.io/';

/** A removal with a direct read of its Node and pods, made for this decision. */
interface Case {
  removal: Removal;
  group: Group;
  node: Node;
  pods: Pod[];
}

type Step = { stage: RemovalStage } | { callOff: string; failed?: boolean } | 'wait' | 'finish';

export function advanceRemovals(
  clusterState: ClusterState,
  forecast: () => Forecast,
  decision: DecisionBuilder,
): void {
  const finished: Case[] = [];
  for (const removal of Object.values(clusterState.recorded.removals)) {
    const { machine } = removal;
    const inspection = clusterState.cluster.inspections.get(removal.node);
    const node = inspection?.node?.metadata.uid === removal.nodeUid ? inspection.node : undefined;
    if (isGivenUp(removal, clusterState)) decision.record('removalEnded', { machine, removed: true });
    else if (!inspection) continue;
    else if (!node || (removal.stage === RemovalStage.CALLED_OFF && !isMarked(node)))
      decision.record('removalEnded', { machine, removed: false });
    else if (removal.stage === RemovalStage.CALLED_OFF) decision.act({ type: 'uncordon', node });
    else {
      const group = clusterState.groups.find(({ members }) =>
        members.some((member) => member.machine.ref.uid === machine.uid),
      );
      const found = group && { removal, group, node, pods: inspection.pods };
      const step = found
        ? stepOf(found, clusterState, forecast, decision)
        : { callOff: 'its set is no longer autoscaled' };
      if (step === 'finish' && found) finished.push(found);
      else if (typeof step === 'object')
        decision.record('removalProgressed', { machine, ...progressOf(step) });
    }
  }
  for (const [{ set }, cases] of groupBy(finished, ({ group }) => group)) {
    const detail = listOf(
      cases.map(({ removal }) => `Node ${removal.node}: ${removal.detail}`),
      '. ',
    );
    decision.resize(
      set,
      cases.map(({ removal }) => removal.machine),
      ResizeReason.UNNEEDED,
      detail,
    );
  }
}

/** A Node keeps its marks when its Machine is handed back in mid-removal, or the log is restored. */
export function undoStrayCordons({ cluster, leaving }: ClusterState, decision: DecisionBuilder): void {
  for (const node of cluster.nodes) {
    if (wasMarkedByDrover(node) && !leaving.has(node) && !node.metadata.deletionTimestamp)
      decision.act({ type: 'uncordon', node });
  }
}

function progressOf(step: Exclude<Step, string>) {
  return 'stage' in step
    ? { stage: step.stage, detail: '', failed: false }
    : { stage: RemovalStage.CALLED_OFF, detail: step.callOff, failed: step.failed ?? false };
}

function isGivenUp({ machine }: Removal, { fleet }: ClusterState): boolean {
  const current = fleet.machine(machine);
  return (
    !current ||
    current.deletion !== undefined ||
    fleet.machineSets().some((set) => namedVictimsOf(set, fleet).includes(current))
  );
}

function stepOf(
  found: Case,
  clusterState: ClusterState,
  forecast: () => Forecast,
  decision: DecisionBuilder,
): Step {
  const { removal, node } = found;
  const objection = objectionTo(found, clusterState);
  if (objection) return { callOff: objection };
  if (removal.stage === RemovalStage.CORDONING) {
    if (isTainted(node)) return { stage: RemovalStage.CORDONED };
    if (decision.hasPassed(removal.stageSince + CORDON_LIMIT_MS))
      return { callOff: 'the Node could not be cordoned', failed: true };
    decision.act({ type: 'cordon', node, unschedulable: clusterState.options.cordon });
    return 'wait';
  }
  if (!isTainted(node)) return { callOff: 'someone took its taint off', failed: true };
  if (removal.stage !== RemovalStage.CORDONED) return drain(found, clusterState, decision);
  return decision.hasPassed(removal.stageSince + clusterState.tuning.scaleDownGrace)
    ? checkAgain(found, clusterState, forecast(), decision)
    : 'wait';
}

function objectionTo({ removal, group, node }: Case, clusterState: ClusterState): string | undefined {
  const machine = clusterState.fleet.machine(removal.machine);
  if (asksForRelease(machine?.annotations ?? {})) return 'its Machine is being handed back';
  const kept = machine && whyKept(machine);
  if (kept) return kept;
  if (!clusterState.options.scaleDown) return 'scale-down is off';
  if (!clusterState.healthy) return 'the cluster is unhealthy';
  if (isProtected(node)) return 'the Node is annotated scale-down-disabled';
  if (group.rollingOut) return 'its set is rolling out';
  return spareReplicas(group, clusterState) < 0 ? 'its set would fall below its minimum' : undefined;
}

/** A pod may have landed between the decision and the cordon. */
function checkAgain(
  { removal, group, node, pods }: Case,
  clusterState: ClusterState,
  { stranded }: Forecast,
  decision: DecisionBuilder,
): Step {
  const { options, now } = clusterState;
  const blocker = blockerAmong(pods, clusterState);
  if (blocker) return { callOff: blocker };
  const arrived = removal.drains ? undefined : pods.find((pod) => mustLeave(pod, options, now));
  if (arrived) return { callOff: `pod ${qualifiedName(arrived)} has arrived` };
  const { underused, detail } = utilizationOf(node, pods, group, clusterState);
  if (!underused) return { callOff: detail };
  const homeless = stranded.get(removal.node);
  if (homeless) return { callOff: `no other Node has room for pod ${qualifiedName(homeless)}` };

  const daemons = pods.filter(
    (pod) =>
      isDaemon(pod) &&
      !isFinished(pod) &&
      (annotationOf(pod, 'enable-ds-eviction') ?? String(removal.drains)) === 'true',
  );
  if (daemons.length > 0)
    decision.act({ type: 'evict', pods: daemons, maxGraceSeconds: options.maxPodGraceSeconds });
  return { stage: removal.drains ? RemovalStage.DRAINING : RemovalStage.DRAINED };
}

function drain({ removal, node, pods }: Case, clusterState: ClusterState, decision: DecisionBuilder): Step {
  const { stage, stageSince } = removal;
  const { options, now } = clusterState;
  const blocker = blockerAmong(pods, clusterState, { draining: true });
  if (blocker) return { callOff: blocker, failed: true };
  const left = pods.filter((pod) => mustLeave(pod, options, now));
  const names = (some: Pod[]) => listOf(some.map(qualifiedName));

  if (stage === RemovalStage.DRAINED) {
    if (left.length > 0) return { callOff: `${names(left)} arrived after the drain`, failed: true };
    const delayed = Object.keys(node.metadata.annotations ?? {}).some((key) =>
      key.startsWith(DELAY_DELETION),
    );
    return delayed && !decision.hasPassed(stageSince + DELAY_DELETION_MS) ? 'wait' : 'finish';
  }
  if (left.length === 0) return { stage: RemovalStage.DRAINED };
  const staying = left.filter(({ metadata }) => !metadata.deletionTimestamp);
  if (staying.length === 0) {
    const limit = stageSince + EVICTION_LIMIT_MS + options.maxPodGraceSeconds * 1000 + POD_END_MARGIN_MS;
    return decision.hasPassed(limit) ? { callOff: `${names(left)} did not end`, failed: true } : 'wait';
  }
  if (decision.hasPassed(stageSince + EVICTION_LIMIT_MS))
    return { callOff: `${names(staying)} could not be evicted`, failed: true };
  decision.act({ type: 'evict', pods: staying, maxGraceSeconds: options.maxPodGraceSeconds });
  return 'wait';
}
