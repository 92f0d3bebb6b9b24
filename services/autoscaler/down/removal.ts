// The autoscaler's part in a removal that the controller carries out: it judges the cordoned Node again,
// calls the removal off at any objection, and lowers the set's count once the Node is empty.

import { NodeVerdict, RemovalStage } from '../../../libs/gen/drover/v1/autoscaler_log.js';
import { DrainCause, DrainStage } from '../../../libs/gen/drover/v1/log.js';
import { ResizeReason } from '../../../libs/gen/drover/v1/scaling.js';
import { isTainted } from '../../../libs/kube/marks.js';
import { qualifiedName } from '../../../libs/kube/objects.js';
import type { Node, Pod } from '../../../libs/kube/scheduling.js';
import type { Due } from '../../../libs/model/autoscaler/state.js';
import type { Fleet } from '../../../libs/model/fleet/fleet.js';
import type { Drain } from '../../../libs/model/machine/node.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import { abortableGrants } from '../../../libs/model/queries/removals.js';
import {
  autoscalerGrantOf,
  dueOf,
  isAutoscalerReason,
  isForMove,
  isNamedVictim,
} from '../../../libs/model/queries/scale-down.js';
import type { Grant } from '../../../libs/model/removal/state.js';
import { describeStranded } from '../../../libs/scheduler/move.js';
import { groupBy } from '../../../libs/util/collections.js';
import { listOf } from '../../../libs/util/text.js';
import type { DecisionBuilder } from '../decision.js';
import type { Forecast } from '../forecast.js';
import { describeShortage, type Room } from '../headroom/room.js';
import { MINUTE } from '../options.js';
import type { ClusterState } from '../state/cluster-state.js';
import type { Group } from '../state/groups.js';
import { mustLeave } from '../state/pods.js';
import { spareReplicas } from './assess.js';
import { blockerAmong, whyProtected } from './blockers.js';
import { whyKept } from './guards.js';
import { utilizationOf } from './utilization.js';

const DELAY_DELETION_MS = 2 * MINUTE;
const IN_FLIGHT_MS = 30_000;
const DELAY_DELETION = 'delay-deletion.cluster-autoscaler.kubernetes.io/';

/** A granted removal, with a direct read of its Node and pods that was made for this decision. */
interface Case {
  machine: Machine;
  due: Due;
  grant: Grant;
  group: Group;
  node: Node;
  pods: Pod[];
}

/** Each takes time, and is worked out only if it is asked for. */
interface Outlook {
  forecast(): Forecast;
  rooms(): Room[];
}

type Step = { callOff: string; failed?: boolean } | 'wait' | 'confirm' | 'finish';

/** The Nodes that a decision needs a direct read of. */
export function nodesBeingRemoved(fleet: Fleet): { name: string; stage?: DrainStage }[] {
  return abortableGrants(fleet).flatMap(({ machine: ref }) => {
    const machine = fleet.machine(ref);
    if (!machine?.node || machine.deletion || !autoscalerGrantOf(machine, fleet)) return [];
    return { name: machine.node.name, stage: machine.drain?.stage };
  });
}

export function followRemovals(
  clusterState: ClusterState,
  outlook: Outlook,
  decision: DecisionBuilder,
): void {
  const { fleet } = clusterState;
  const finished: Case[] = [];
  for (const { machine: ref, node, due } of Object.values(clusterState.recorded.verdicts)) {
    if (!due || !ref) continue;
    const machine = fleet.machine(ref);
    const callOff = (detail: string, failed = false) => {
      decision.record('removalProgressed', { machine: ref, stage: RemovalStage.CALLED_OFF, detail, failed });
      decision.scanAt = 0;
    };
    if (!machine || machine.deletion) {
      const wasOurs = due.confirmed !== undefined || due.foundAt === undefined;
      if (wasOurs) decision.record('removalEnded', { machine: ref, removed: true });
      else decision.record('nodeAssessed', { machine: ref, node, verdict: NodeVerdict.NEEDED, detail: '' });
      decision.scanAt = 0;
    } else if (machine.abort && !dueOf(machine, fleet)) {
      callOff(machine.abort.cause, isAutoscalerReason(machine.abort.reason) && machine.abort.retryAt > 0);
    } else {
      const found = caseOf(machine, due, clusterState);
      if (found === 'orphaned') callOff('its set is no longer autoscaled');
      if (typeof found !== 'object') continue;
      const step = stepOf(found, clusterState, outlook, decision);
      if (step === 'finish') finished.push(found);
      else if (step === 'confirm')
        decision.record('removalConfirmed', { machine: ref, serial: found.grant.serial });
      else if (step !== 'wait') callOff(step.callOff, step.failed);
    }
  }
  for (const [{ set }, cases] of groupBy(finished, ({ group }) => group)) {
    const detail = listOf(
      cases.map(({ node, grant }) => `Node ${node.metadata.name}: ${grant.detail}`),
      '. ',
    );
    const victims = cases.map(({ machine }) => machine.ref);
    const reason = cases.every(({ due }) => isForMove(due))
      ? ResizeReason.CONSOLIDATION
      : ResizeReason.UNNEEDED;
    decision.resize(set, victims, reason, detail);
  }
}

/** A removal whose Node cannot be read, or was read at an earlier stage, stays where it is. */
function caseOf(
  machine: Machine,
  due: Due,
  { fleet, cluster, groups }: ClusterState,
): Case | 'orphaned' | undefined {
  const grant = autoscalerGrantOf(machine, fleet);
  const { node, pods = [], stage } = cluster.inspections.get(machine.node?.name ?? '') ?? {};
  if (
    !grant ||
    stage !== machine.drain?.stage ||
    !node ||
    node.metadata.uid !== machine.node?.uid ||
    isNamedVictim(machine, fleet)
  )
    return undefined;
  const group = groups.find(({ set }) => set.ref.uid === grant.setUid);
  return group ? { machine, due, grant, group, node, pods } : 'orphaned';
}

function stepOf(found: Case, clusterState: ClusterState, outlook: Outlook, decision: DecisionBuilder): Step {
  const { machine, due, grant, node, pods } = found;
  const { drain } = machine;
  const objection = objectionTo(found, clusterState);
  if (objection) return { callOff: objection };
  const short = outlook.rooms().find(({ reprieved }) => reprieved.includes(node.metadata.name));
  if (short) return { callOff: describeShortage(short.wanted) };
  if (!drain || drain.stage === DrainStage.CORDONING) return 'wait';
  const isConfirmed = due.confirmed === grant.serial;
  if (!isConfirmed && !decision.hasPassed(drain.stageSince + clusterState.tuning.scaleDownGrace))
    return 'wait';
  if (!isTainted(node)) return { callOff: 'someone took its taint off', failed: true };
  if (!isConfirmed)
    return isForMove(due)
      ? checkForMove(found, drain, clusterState, outlook.forecast(), decision)
      : checkAgain(found, clusterState, outlook.forecast());
  const blocker = blockerAmong(pods, clusterState, { draining: true });
  if (blocker) return { callOff: blocker, failed: true };
  return drain.stage === DrainStage.EVACUATED ? finish(found, drain, clusterState, decision) : 'wait';
}

function objectionTo({ machine, due, group, node }: Case, clusterState: ClusterState): string | undefined {
  const kept = whyKept(machine);
  if (kept) return kept;
  if (!clusterState.options.scaleDown) return 'scale-down is off';
  if (!clusterState.healthy) return 'the cluster is unhealthy';
  if (isForMove(due) && !clusterState.options.optimizeCost) return 'consolidation is off';
  const annotated = whyProtected(node, clusterState);
  if (annotated) return annotated;
  if (group.rollingOut) return 'its set is rolling out';
  return spareReplicas(group, clusterState) < 0 ? 'its set would fall below its minimum' : undefined;
}

/** A pod may have landed between the decision and the cordon. */
function checkAgain(
  { due, group, node, pods }: Case,
  clusterState: ClusterState,
  { stranded }: Forecast,
): Step {
  const blocker = blockerAmong(pods, clusterState);
  if (blocker) return { callOff: blocker };
  const arrived = due.drains
    ? undefined
    : pods.find((pod) => mustLeave(pod, clusterState.options, clusterState.now));
  if (arrived) return { callOff: `pod ${qualifiedName(arrived)} has arrived` };
  const { underused, detail } = utilizationOf(node, pods, group, clusterState);
  if (!underused) return { callOff: detail };
  const homeless = stranded.get(node.metadata.name);
  return homeless ? { callOff: describeStranded(homeless) } : 'confirm';
}

/** The move's other drains have pods in flight, and use up pods' budgets for a while. The controller waits for those. */
function checkForMove(
  { node, pods }: Case,
  { stageSince }: Drain,
  clusterState: ClusterState,
  { stranded }: Forecast,
  decision: DecisionBuilder,
): Step {
  const blocker = blockerAmong(pods, clusterState, { draining: true });
  if (blocker) return { callOff: blocker };
  const homeless = stranded.get(node.metadata.name);
  if (!homeless) return 'confirm';
  const isLasting = decision.hasPassed(stageSince + clusterState.tuning.scaleDownGrace + IN_FLIGHT_MS);
  return isLasting ? { callOff: describeStranded(homeless) } : 'wait';
}

function finish(
  { node, pods }: Case,
  drain: Drain,
  { options, now }: ClusterState,
  decision: DecisionBuilder,
): Step {
  const left = drain.cause === DrainCause.EMPTY ? pods.filter((pod) => mustLeave(pod, options, now)) : [];
  const arrived = left.filter(({ metadata }) => !metadata.deletionTimestamp);
  if (arrived.length > 0)
    return { callOff: `${listOf(arrived.map(qualifiedName))} arrived after the drain`, failed: true };
  const delayed = Object.keys(node.metadata.annotations ?? {}).some((key) => key.startsWith(DELAY_DELETION));
  return delayed && !decision.hasPassed(drain.stageSince + DELAY_DELETION_MS) ? 'wait' : 'finish';
}
