import { Instance, Lifecycle, Notice } from '../../gen/drover/v1/cloud.js';
import {
  type InstanceLaunched,
  type MachineFailed,
  type ObjectCreated,
  type ProviderSpecChanged,
  Step,
  type TerminationProgressed,
} from '../../gen/drover/v1/log.js';
import { RemovalReason } from '../../gen/drover/v1/removal_log.js';
import type { MachineSpec } from '../../resources/machine.js';
import { intern } from '../../util/intern.js';
import { valueAt } from '../../util/json.js';
import type { DomainEvent, Occasion } from '../common/events.js';
import { evolveFailures, type Failure, type Failures, failedAgain, without } from '../common/failures.js';
import { withEdits } from '../common/json-edits.js';
import { createResource, evolveResource, type Resource } from '../common/resource.js';
import { parseShared } from '../common/shared-json.js';
import { amended, leanInstance, sharedLineage } from './lean.js';
import { evolveNetworkWait, type NetworkWait } from './network-wait.js';
import { evolveNode, type NodeState } from './node.js';
import { type NoticeState, noticeField } from './notice.js';
import { evolveRemoval, type RemovalState } from './removal.js';

/** The one VM that a Machine holds. Only one that never ran can be followed by another. */
export interface Vm {
  /** Where the instance is, whatever the providerSpec says later. */
  region: string;
  instance: Instance;
  takenOver: boolean;
  acquiredAt: number;
  /** When `instance` last changed. A read that began earlier is stale. */
  changedAt: number;
  /** A read has shown it at least once. */
  seen: boolean;
  /** A read has shown it running or stopped. */
  started: boolean;
  /** An unbroken run of complete reads that did not show it, and the Node that reported in at the last. */
  missing?: { since: number; reads: number; liveNode?: string };
  lost: boolean;
  terminationAccepted: boolean;
  terminateAt: number;
  /** What the actuator has noted for the next step of the termination. */
  terminationMemo?: string;
}

export interface Machine extends Resource<MachineSpec>, NodeState, NoticeState, RemovalState {
  /** The launch that may give this Machine an instance. */
  claim?: string;
  /** The Network that keeps it from launching. */
  networkWait?: NetworkWait;
  networkWaitEndedAt?: number;
  vm?: Vm;
  /** The Machine in the cluster's own API that holds the VM too, as `<namespace>/<name>`. */
  rival?: { machine: string; since: number };
  /** When the instance is next read by id. 0 leaves it to the periodic list. */
  lookAt: number;
  /** The closed launches that may have left resources for it, and when to go on removing them. */
  leftovers?: { launchIds: string[]; clearAt: number };
  /** The launch among those whose instance goes too, and what the actuator has noted of that. */
  discarded?: { launchId: string; memo: string };
  /** The run of launches whose instance was discarded. */
  discards?: Failure;
  failures: Failures;
  failed?: MachineFailed & { at: number };
  hooksChangedAt: number;
  statusChangedAt: number;
}

export function createMachine(created: ObjectCreated, occasion: Occasion): Machine {
  const resource = createResource<MachineSpec>(created, occasion);
  return Object.assign({}, resource, sharedLineage(resource), {
    lookAt: 0,
    failures: {},
    hooksChangedAt: occasion.time,
    statusChangedAt: occasion.time,
  });
}

/** A Machine from a snapshot then shares what one from its commits does. */
export function leanMachine(machine: Machine): Machine {
  const { vm } = machine;
  return amended(machine, {
    ...sharedLineage(machine),
    vm: vm && amended(vm, { region: intern(vm.region), instance: leanInstance(vm.instance) }),
  });
}

/** From when a Node is expected of it. Undefined while it waits for a Network. */
export function startingSince({
  vm,
  networkWait,
  networkWaitEndedAt,
  createdAt,
}: Machine): number | undefined {
  return vm?.acquiredAt ?? (networkWait ? undefined : (networkWaitEndedAt ?? createdAt));
}

export function evolveMachine(machine: Machine, event: DomainEvent, time: number): Machine {
  const withStatus = (change: Partial<Machine>): Machine =>
    Object.assign(amended(machine, change), { statusChangedAt: time });
  const withVm = (change: (vm: Vm) => Partial<Vm>): Machine =>
    machine.vm ? withStatus({ vm: amended(machine.vm, change(machine.vm)) }) : machine;

  switch (event.$case) {
    case 'providerSpecChanged':
      return changeProviderSpec(machine, event.value, time);
    case 'launchClaimed':
      return amended(machine, { claim: event.value.launchId });
    case 'claimReleased':
      return { ...machine, claim: undefined };
    case 'network': {
      const networkWait = evolveNetworkWait(event.value, time);
      return withStatus({ networkWait, ...(!networkWait && { networkWaitEndedAt: time }) });
    }
    case 'instanceLaunched':
    case 'instanceTakenOver':
      return withStatus({
        claim: undefined,
        vm: acquire(event.value, event.$case === 'instanceTakenOver', time),
        failures: without(machine.failures, Step.LAUNCH),
      });
    case 'rivalChanged':
      return withStatus({ rival: event.value.machine ? { ...event.value, since: time } : undefined });
    case 'instanceYielded':
      return withStatus({ vm: undefined, lookAt: 0, notice: undefined, maintenance: undefined });
    case 'instanceDiscarded':
      return withStatus({
        vm: undefined,
        lookAt: 0,
        notice: undefined,
        maintenance: undefined,
        failures: without(without(machine.failures, Step.LOOK), Step.CONFIGURE),
        discarded: { launchId: event.value.launchId, memo: '' },
        discards: failedAgain(machine.discards, { ...event.value, retryAt: 0 }, time),
      });
    case 'instanceObserved':
      return withVm((vm) => observe(vm, event.value.instance ?? vm.instance, time));
    case 'instanceMissed':
      return withVm(({ missing }) => ({
        missing: {
          since: missing?.since ?? time,
          reads: (missing?.reads ?? 0) + 1,
          ...(event.value.liveNode && event.value),
        },
      }));
    case 'instanceVouchedFor':
      return { ...withVm((vm) => reinstate(vm, event.value.liveNode, time)), failed: undefined };
    case 'instanceLost':
      return withVm(() => ({ lost: true }));
    case 'noticeReceived': {
      const { notice = Notice.create() } = event.value;
      return withStatus({ [noticeField(notice.kind)]: { ...notice, at: time } });
    }
    case 'noticeWithdrawn':
      return withStatus({ [noticeField(event.value.noticeKind)]: undefined });
    case 'lookScheduled':
      return { ...machine, lookAt: event.value.dueAt };
    case 'terminationAccepted':
      return withVm(({ instance }) => ({
        instance: { ...instance, ...event.value },
        changedAt: time,
        missing: undefined,
        lost: false,
        terminationAccepted: true,
      }));
    case 'terminationDeferred':
      return withVm(() => ({ terminateAt: event.value.retryAt }));
    case 'terminationProgressed':
      return withVm((vm) => progress(vm, event.value, time));
    case 'leftoversChanged': {
      const { launchIds, retryAt: clearAt, memo = '' } = event.value;
      const launchId = launchIds.find((id) => id === machine.discarded?.launchId);
      return {
        ...machine,
        leftovers: launchIds.length > 0 ? { launchIds, clearAt } : undefined,
        ...(machine.discarded && { discarded: launchId ? { launchId, memo } : undefined }),
      };
    }
    case 'machineFailed':
      return withStatus({ failed: { ...event.value, at: time } });
    case 'stepFailed':
    case 'stepRecovered': {
      // A failed cloud call breaks the run of complete reads that missed the instance.
      const broken = event.$case === 'stepFailed' && event.value.step !== Step.NODE;
      const vm = broken && machine.vm ? { ...machine.vm, missing: undefined } : machine.vm;
      return withStatus({ vm, failures: evolveFailures(machine.failures, event, time) });
    }
    case 'removal':
      return withStatus(evolveRemoval(machine, event.value, time));
    case 'interruptionNoticed':
      // It overtakes a deletion that a budget holds.
      return machine.deletion ? withStatus({ removalReason: RemovalReason.INTERRUPTION }) : machine;
    case 'deletionRequested':
      return withStatus({ ...evolveResource(machine, event, time), removalReason: event.value.reason });
    default: {
      const ofNode = evolveNode(machine, event, time);
      if (ofNode) return withStatus(ofNode);
      const next = evolveResource(machine, event, time);
      return next.spec.lifecycleHooks === machine.spec.lifecycleHooks
        ? next
        : { ...next, hooksChangedAt: time };
    }
  }
}

/** The cloud says that the VM has ended, or it has been missing for too long. */
export function isGone(vm: Vm): boolean {
  return vm.lost || vm.instance.lifecycle === Lifecycle.GONE;
}

/** Even for a VM that seems gone, which may only be out of Drover's sight: a termination would still be sent. */
export function rivalOf({ rival, vm }: Machine): Machine['rival'] {
  return vm && !vm.terminationAccepted ? rival : undefined;
}

/** Neither starting nor ending. */
export function isSettled({ lifecycle }: Instance): boolean {
  return lifecycle === Lifecycle.RUNNING || lifecycle === Lifecycle.STOPPED;
}

function acquire(
  { region, instance = Instance.create() }: InstanceLaunched,
  takenOver: boolean,
  time: number,
): Vm {
  return {
    region: intern(region),
    instance: leanInstance(instance),
    takenOver,
    acquiredAt: time,
    changedAt: time,
    seen: false,
    started: false,
    lost: false,
    terminationAccepted: false,
    terminateAt: 0,
  };
}

function observe(vm: Vm, instance: Instance, time: number): Partial<Vm> {
  const ending = instance.lifecycle === Lifecycle.TERMINATING || instance.lifecycle === Lifecycle.GONE;
  return {
    instance: leanInstance(instance),
    changedAt: time,
    seen: true,
    started:
      vm.started ||
      (isSettled(instance) &&
        (!instance.faulted || instance.lifecycle === Lifecycle.RUNNING || vm.takenOver)),
    missing: undefined,
    terminationAccepted: vm.terminationAccepted && ending,
  };
}

function reinstate({ instance, missing }: Vm, liveNode: string, time: number): Partial<Vm> {
  const unknown = { lifecycle: Lifecycle.UNSPECIFIED, state: '', stateReason: '', reclaimed: false };
  return {
    instance: { ...instance, ...unknown },
    changedAt: time,
    missing: { since: time, reads: 1, ...missing, liveNode },
    lost: false,
  };
}

function progress(vm: Vm, { progress, retryAt }: TerminationProgressed, time: number): Partial<Vm> {
  const state = isGone(vm) ? '' : progress?.state;
  return {
    ...(state && { instance: { ...vm.instance, lifecycle: Lifecycle.TERMINATING, state }, changedAt: time }),
    seen: true,
    missing: undefined,
    terminateAt: retryAt,
    terminationMemo: progress?.memo,
  };
}

export function providerSpecAfter(spec: object, { providerSpecJson, edits }: ProviderSpecChanged) {
  const value = edits ? withEdits(valueAt(spec, 'providerSpec'), edits) : parseShared(providerSpecJson);
  return value as MachineSpec['providerSpec'];
}

/** The user may have mended what made a step fail, so every delay is cut short (P2). */
function changeProviderSpec(machine: Machine, change: ProviderSpecChanged, time: number): Machine {
  const providerSpec = providerSpecAfter(machine.spec, change);
  return {
    ...machine,
    spec: { ...machine.spec, providerSpec },
    failures: {},
    lookAt: machine.vm ? time : 0,
  };
}
