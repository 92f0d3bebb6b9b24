import { type Instance, Notice, type ObjectRef } from '../gen/drover/v1/cloud.js';
import { AttemptOutcome, type MapChange } from '../gen/drover/v1/log.js';
import type { DomainEvent } from '../model/common/events.js';
import { describeError } from '../model/common/failures.js';
import { lastWord } from '../util/enums.js';
import { listOf } from '../util/text.js';
import { AUTOSCALER_SUMMARIES } from './autoscaler-summary.js';
import { timestamp } from './metadata.js';
import { NETWORK_SUMMARIES } from './network-summary.js';
import { describeNotice } from './notice.js';
import { OFFERINGS_SUMMARIES } from './offerings-summary.js';
import { OVERSIGHT_SUMMARIES } from './oversight-summary.js';
import { REMOVAL_SUMMARIES } from './removal-summary.js';
import { ROLLOUT_SUMMARIES } from './rollout-summary.js';
import { type Summaries, type Summary, summarizeWith, typeName } from './summaries.js';

const names = (objects: ObjectRef[]) => listOf(objects.map(({ name }) => name));

function mapChange({ set, removed }: MapChange): string {
  const changed = Object.keys(set);
  return [changed.length > 0 && `set ${listOf(changed)}`, removed.length > 0 && `removed ${listOf(removed)}`]
    .filter(Boolean)
    .join('; ');
}

function instanceState(instance: Instance | undefined): string {
  return `${instance?.id} is ${instance?.state}${instance?.stateReason ? ` (${instance.stateReason})` : ''}`;
}

const SUMMARIES: Summaries<
  Exclude<
    DomainEvent,
    { $case: 'network' | 'rollout' | 'oversight' | 'autoscaler' | 'removal' | 'offerings' }
  >
> = {
  snapshot: ({ horizon, part }) =>
    part
      ? `part ${part.index + 1} of ${part.count} of the state at commit ${horizon?.sequence}`
      : `history up to commit ${horizon?.sequence} will be compacted`,
  managersChanged: () => 'field ownership changed',
  logStarted: ({ logId, epoch }) => `log ${logId}, epoch ${epoch}`,
  objectCreated: ({ owners: [owner] }) => (owner ? `created for ${owner.kind} ${owner.name}` : 'created'),
  labelsChanged: mapChange,
  annotationsChanged: mapChange,
  finalizersChanged: ({ finalizers }) => `finalizers: ${listOf(finalizers)}`,
  ownersChanged: ({ owners }) => `owners: ${listOf(owners.map(({ kind, name }) => `${kind} ${name}`))}`,
  specFieldChanged: ({ field, valueJson, edits }) =>
    `spec.${field} ${valueJson || edits ? 'changed' : 'removed'}`,
  statusFieldChanged: ({ field, valueJson }) => `status.${field} ${valueJson ? 'changed' : 'removed'}`,
  deletionRequested: () => 'deletion requested',
  objectRemoved: ({ instanceReleased }) =>
    instanceReleased ? 'removed, leaving its instance alone' : 'removed',
  stepFailed: ({ step, error, retryAt }) =>
    `${lastWord(step)} failed: ${error && describeError(error)}${retryAt ? `; next try at ${timestamp(retryAt)}` : ''}`,
  stepRecovered: ({ step }) => `${lastWord(step)} works again`,
  replicasChanged: ({ replicas }) => `replicas set to ${replicas}`,
  machinesPlanned: ({ machines }) => `will create ${names(machines)}`,
  machinesRetired: ({ machines }) => `will delete ${machines.length > 0 ? names(machines) : 'no Machine'}`,
  capacityLearned: ({ sizeKey, capacity }) =>
    `${sizeKey} has ${capacity?.vcpus} vCPUs, ${capacity?.memoryMib} MiB and ${capacity?.gpus} GPUs`,
  providerSpecChanged: () => 'spec.providerSpec changed',
  launchClaimed: ({ launchId }) => `joined launch ${launchId}`,
  claimReleased: ({ launchId }) => `got no instance from launch ${launchId}`,
  instanceLaunched: ({ instance }) => `holds ${instance?.providerId}`,
  instanceTakenOver: ({ instance }) => `takes over ${instance?.providerId}`,
  instanceDiscarded: ({ error }) => `its creation failed, so it is removed: ${error && describeError(error)}`,
  rivalChanged: ({ machine }) =>
    machine ? `the cluster's Machine ${machine} holds the instance too` : 'holds the instance alone again',
  instanceYielded: () => 'gave up the instance to the Machine that took it over first',
  instanceObserved: ({ instance }) => instanceState(instance),
  instanceMissed: ({ liveNode }) =>
    `a complete read did not show the instance${liveNode && `, but Node ${liveNode} reports in`}`,
  instanceVouchedFor: ({ liveNode }) => `Node ${liveNode} reports in, so the instance is not gone`,
  instanceLost: () => 'the instance has been missing for so long that it counts as gone',
  lookScheduled: ({ dueAt }) => (dueAt ? `next look at ${timestamp(dueAt)}` : 'left to the periodic list'),
  terminationAccepted: ({ state }) => `the instance is ${state || 'gone'}`,
  terminationDeferred: ({ retryAt }) =>
    `the cloud does not know the instance; next try at ${timestamp(retryAt)}`,
  terminationProgressed: ({ progress }) => `waiting for ${progress?.waitingFor}`,
  leftoversChanged: ({ launchIds, waitingFor }) => {
    if (waitingFor) return `waiting for ${waitingFor}`;
    return launchIds.length > 0
      ? `launch ${listOf(launchIds)} may have left resources`
      : 'none are left over';
  },
  machineFailed: ({ reason, message }) => (reason ? `${reason}: ${message}` : message),
  launchSealed: ({ members, account }) => `${members.length} in ${account?.region}: ${names(members)}`,
  attemptStarted: ({ attempt }) => `attempt ${attempt}`,
  attemptPaused: ({ attempt, waitingFor }) => `attempt ${attempt} is waiting for ${waitingFor}`,
  attemptFailed: ({ attempt, outcome, error }) =>
    `attempt ${attempt} ${outcome === AttemptOutcome.UNCLEAR ? 'may have worked' : 'was refused'}: ${error && describeError(error)}`,
  lookupFinished: ({ error }) =>
    error
      ? `the look-up by token failed: ${describeError(error)}`
      : 'the look-up by token left slots unfilled',
  slotsFilled: ({ instances }) => listOf(instances.map(({ id }) => id)),
  launchClosed: ({ outcome }) => lastWord(outcome),
  nodeLinked: ({ name }) => `linked to Node ${name}`,
  nodeReadinessChanged: ({ ready }) => (ready ? 'the Node is ready' : 'the Node is not ready'),
  nodeStayedReady: ({ seconds }) => `the Node has been ready for ${seconds}s`,
  nodeLost: () => 'the Node no longer exists',
  nodeDeleted: () => 'deleted the Node',
  noticeReceived: ({ notice = Notice.create() }) => describeNotice(notice),
  noticeWithdrawn: ({ noticeKind }) => `the ${lastWord(noticeKind)} notice no longer stands`,
  interruptionNoticed: ({ evidence }) => evidence,
  drainProgressed: ({ message }) => message,
  drainBlocked: ({ message }) => message,
  drainUndone: () => "Drover's taint and cordon are off the Node",
  drainFinished: ({ message }) => message,
  certificateApproved: ({ request, signer, node }) => `approved ${request} (${signer}) for Node ${node}`,
  healthAssessed: ({ expected, healthy, limit, backoffMessage }) =>
    `${healthy} of ${expected} healthy, and at most ${limit} may be unhealthy${backoffMessage && `; ${backoffMessage}`}`,
  remediationStarted: ({ targets }) =>
    `will delete ${listOf(targets.map(({ machine, reason }) => `${machine?.name} (${reason})`))}`,
  suspectsChanged: ({ found, clearedUids }) =>
    [
      found.length > 0 &&
        `unhealthy: ${listOf(found.map(({ machine, reason }) => `${machine?.name} (${reason})`))}`,
      clearedUids.length > 0 && `${clearedUids.length} no longer unhealthy, or gone`,
    ]
      .filter(Boolean)
      .join('; '),
  replacementsRecovered: () => "a set's replacements are no longer put off",
  clusterReached: ({ clusterUid }) => `reached cluster ${clusterUid}`,
  clusterLost: ({ message }) => `lost the cluster: ${message}`,
  clusterMachinesChanged: ({ served }) => `the cluster serves ${served ? '' : 'no '}Machines of its own`,
  clusterDetached: () => 'no cluster is attached',
  controlPlaneDrainGranted: ({ machine }) => `${machine?.name} may drain its control plane Node`,
  certificateBacklogChanged: ({ pending, limit }) =>
    limit > 0
      ? `${pending} certificate requests pending, of at most ${limit}`
      : 'certificate approval is off',
  surplusTerminated: ({ instanceIds }) => `terminated ${listOf(instanceIds)}, which no Machine holds`,
};

export const EVENT_TYPES = [
  SUMMARIES,
  NETWORK_SUMMARIES,
  REMOVAL_SUMMARIES,
  OFFERINGS_SUMMARIES,
  ROLLOUT_SUMMARIES,
  OVERSIGHT_SUMMARIES,
  AUTOSCALER_SUMMARIES,
].flatMap((family) => Object.keys(family).map(typeName));

export function summarize(event: DomainEvent): Summary {
  switch (event.$case) {
    case 'network':
      return summarizeWith(NETWORK_SUMMARIES, event.value.kind);
    case 'removal':
      return summarizeWith(REMOVAL_SUMMARIES, event.value.kind);
    case 'offerings':
      return summarizeWith(OFFERINGS_SUMMARIES, event.value.kind);
    case 'rollout':
      return summarizeWith(ROLLOUT_SUMMARIES, event.value.kind);
    case 'oversight':
      return summarizeWith(OVERSIGHT_SUMMARIES, event.value.kind);
    case 'autoscaler':
      return summarizeWith(AUTOSCALER_SUMMARIES, event.value.kind);
    default:
      return summarizeWith(SUMMARIES, event);
  }
}
