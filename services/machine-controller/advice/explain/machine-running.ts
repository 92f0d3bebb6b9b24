// What is amiss with a Machine that holds a VM and is to stay.
import { type Point, Severity } from '../../../../libs/gen/drover/v1/advice.js';
import { Lifecycle } from '../../../../libs/gen/drover/v1/cloud.js';
import { Step } from '../../../../libs/gen/drover/v1/log.js';
import { conditionOf } from '../../../../libs/kube/objects.js';
import { isGoneByAbsence } from '../../../../libs/model/machine/absence.js';
import { accountKey, accountOf } from '../../../../libs/model/machine/account.js';
import type { Machine, Vm } from '../../../../libs/model/machine/state.js';
import { lookDueAt } from '../../../../libs/model/queries/next-step.js';
import { listOf } from '../../../../libs/util/text.js';
import { timestamp } from '../../../../libs/views/metadata.js';
import { candidateNodes } from '../../node/link.js';
import { testimonyOn } from '../../node/testimony.js';
import { goneAt, type World } from '../../shell/decision.js';
import { certificatePoints, FLOODED, remedyForFlood } from './certificates.js';
import { conditionPoints } from './machine-outlook.js';
import { BOOT_MS, LAG_MS, point, retrying } from './point.js';

const NOT_JOINED =
  "Allow a few minutes to boot. Then read the VM's console output, and check the user data, the route and security groups to the API server, and `kubectl get csr`. User data is read only at launch, so delete the Machine after mending it.";

export function runningPoints(machine: Machine, vm: Vm, world: World): Point[] {
  const configuring = machine.failures[Step.CONFIGURE];
  const ofVm = stateOfVm(machine, vm, world);
  return [
    ...unreadable(machine, world),
    ...(ofVm ? [ofVm] : nodePoints(machine, vm, world)),
    ...(configuring
      ? [retrying("Its VM's tags or load balancers cannot be set.", configuring, accountOf(machine))]
      : []),
    ...nodeWriteFailure(machine),
  ];
}

export function unreadable(machine: Machine, { fleet }: World): Point[] {
  const account = accountOf(machine);
  const failure = machine.failures[Step.LOOK] ?? fleet.listFailure(accountKey(account));
  return failure
    ? [retrying('Its VM cannot be read, so its state may be out of date.', failure, account)]
    : [];
}

export function nodeWriteFailure({ failures }: Machine): Point[] {
  const failure = failures[Step.NODE];
  if (!failure) return [];
  const advice = "Mend the Kubernetes API's error, such as a missing permission.";
  return [
    point('Its Node cannot be changed.', { error: failure.error, nextAttemptAt: failure.retryAt, advice }),
  ];
}

/** For a VM that no read shows. Undefined if nothing speaks against its being gone. */
export function contradictionPoint(machine: Machine, vm: Vm, world: World): Point | undefined {
  const testimony = testimonyOn(machine, world);
  const unseen = `No read shows its VM ${vm.instance.id}`;
  const nextAttemptAt = lookDueAt(machine);
  if (testimony.type === 'live') {
    const text = `${unseen}, but its Node ${testimony.node} reports in, so Drover does not count the VM as gone.`;
    const advice =
      "Check the providerID, the credentials' account and permissions, and the cloud's status page. If the VM has just ended, its Node goes silent within a minute.";
    return point(text, { nextAttemptAt, advice });
  }
  if (testimony.type === 'silent') return undefined;
  const { attached, fresh } = world.cluster;
  const remedy = attached
    ? "Check the API server, and Drover's kubeconfig."
    : 'Start Drover with --kubeconfig.';
  const text = `${unseen}, but it may still run: Drover cannot tell yet whether a Node of it reports in.`;
  return point(text, { nextAttemptAt, advice: fresh ? 'Wait, since the kubelet may report again.' : remedy });
}

function stateOfVm(machine: Machine, vm: Vm, world: World): Point | undefined {
  const { id, lifecycle, state, stateReason } = vm.instance;
  const nextAttemptAt = lookDueAt(machine);
  const inState = `Its VM ${id} is ${state}${stateReason && ` (${stateReason})`}.`;
  const contradiction = (vm.missing || isGoneByAbsence(machine)) && contradictionPoint(machine, vm, world);
  if (contradiction) return contradiction;
  if (vm.missing) {
    const text = `No read has shown its VM ${id} since ${timestamp(vm.missing.since)}.`;
    const deadline = timestamp(goneAt(vm.missing.since, world));
    const advice = `Wait, since reads can lag, or check the providerID and the credentials' account. The Machine fails if the VM is still missing at ${deadline}.`;
    const ordinaryUntil = vm.seen ? 0 : vm.acquiredAt + LAG_MS;
    return point(text, { nextAttemptAt, advice, cause: 'VmMissing', ordinaryUntil });
  }
  if (lifecycle === Lifecycle.STOPPED)
    return point(inState, {
      advice: 'Start the VM, or delete the Machine. Drover starts no stopped VM.',
      severity: Severity.ERROR,
    });
  if (lifecycle === Lifecycle.TERMINATING || lifecycle === Lifecycle.GONE)
    return point(inState, {
      nextAttemptAt,
      advice: 'Drover did not end it. Delete the Machine.',
      severity: Severity.ERROR,
    });
  // A Node can join before the first look at its VM.
  if (lifecycle === Lifecycle.RUNNING || machine.node) return undefined;
  return point(`It waits for its VM ${id} to ${vm.takenOver ? 'show in a read' : 'start'}.`, {
    nextAttemptAt,
  });
}

function nodePoints(machine: Machine, vm: Vm, world: World): Point[] {
  const { attached, outage, certificates } = world.fleet.cluster();
  const { node } = machine;
  if (outage) return [outagePoint(outage)];
  if (!attached) {
    const advice = 'Start Drover with --kubeconfig.';
    return node
      ? [point(`No cluster is attached, so its Node ${node.name} is not watched.`, { advice })]
      : [];
  }

  const candidates = candidateNodes(machine, world);
  if (candidates.length > 1) {
    const names = listOf(candidates.map(({ metadata }) => metadata.name));
    return [point(`Several Nodes claim its VM: ${names}.`, { advice: 'Delete those that are stale.' })];
  }
  if (!node) {
    const requests = certificatePoints(machine, world);
    if (requests.length > 0) return requests;
    const text = `It waits for a Node: its VM ${vm.instance.id} has been there since ${timestamp(vm.acquiredAt)}, and has not joined the cluster.`;
    const flooded = certificates && certificates.pending > certificates.limit;
    const advice = flooded ? remedyForFlood(certificates) : NOT_JOINED;
    const cause = flooded ? FLOODED : '';
    return [point(text, { advice, cause, severity: Severity.ERROR, ordinaryUntil: vm.acquiredAt + BOOT_MS })];
  }
  if (!node.exists) {
    const advice = 'Restart the kubelet so that it registers again, or delete the Machine.';
    return [
      point(`Its Node ${node.name} was deleted, and not by Drover.`, { advice, severity: Severity.ERROR }),
    ];
  }
  if (node.ready) return conditionPoints(machine, candidates[0], world);
  const silent = candidates[0] && conditionOf(candidates[0], 'Ready')?.status === 'Unknown';
  const state = silent ? 'has not reported' : 'has not been ready';
  const advice = `See \`kubectl describe node ${node.name}\` and the kubelet's log, or delete the Machine.`;
  const text = `Its Node ${node.name} ${state} since ${timestamp(node.readinessSince)}.`;
  const ordinaryUntil = node.wasEverReady ? 0 : node.readinessSince + BOOT_MS;
  return [point(text, { advice, cause: 'NodeNotReady', severity: Severity.ERROR, ordinaryUntil })];
}

export function outagePoint({ message, since }: { message: string; since: number }): Point {
  const advice = "Check the API server, and Drover's kubeconfig.";
  const text = `The Kubernetes API has been out of reach since ${timestamp(since)}: ${message}.`;
  return point(text, { advice, severity: Severity.CRITICAL });
}
