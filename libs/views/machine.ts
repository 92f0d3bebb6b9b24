import type { ObjectRef } from '../gen/drover/v1/cloud.js';
import { AttemptOutcome } from '../gen/drover/v1/log.js';
import { RemovalReason } from '../gen/drover/v1/removal_log.js';
import type { Fleet } from '../model/fleet/fleet.js';
import { accountKey, accountOf, accountRef } from '../model/machine/account.js';
import type { Machine } from '../model/machine/state.js';
import { isTrial } from '../model/queries/ownership.js';
import { removalsOf } from '../model/queries/removals.js';
import { REMOVALS } from '../model/removal/state.js';
import { cloudOf } from '../providers/clouds.js';
import { type LabelSelector, matches } from '../resources/selector.js';
import { Annotation, Label } from '../schema/well-known.js';
import { printableData } from '../util/printable.js';
import { conditionsOf, launchTrouble, type Surroundings } from './machine-conditions.js';
import { condition, type Derived, headerOf, timestamp, unlessEmpty } from './metadata.js';

export const PHASES = ['Provisioning', 'Provisioned', 'Running', 'Failed', 'Deleting'] as const;
type Phase = (typeof PHASES)[number];

export function phaseOf(machine: Machine): Phase {
  if (machine.deletion) return 'Deleting';
  if (machine.failed) return 'Failed';
  if (machine.node) return 'Running';
  return machine.vm?.started ? 'Provisioned' : 'Provisioning';
}

const UNTROUBLED: Surroundings = {};
const IN_DOUBT: AttemptOutcome[] = [AttemptOutcome.UNCLEAR, AttemptOutcome.TOKEN_SPENT];

/** All that a Machine's view takes from the rest of the fleet. */
export function surroundingsOf(fleet: Fleet, machine: Machine) {
  const account = machine.vm && accountKey(accountOf(machine));
  const mayBeHeld = machine.removalReason === RemovalReason.DELETION && !machine.drain && !machine.drained;
  const launch = fleet.launch(machine.claim);
  const found: Surroundings = {
    launchFailure: launch?.lastFailure,
    launchInDoubt: launch?.attempts.some((outcome) => IN_DOUBT.includes(outcome)),
    listFailure: account ? fleet.listFailure(account) : undefined,
    held: mayBeHeld ? removalsOf(fleet).held[machine.ref.uid] : undefined,
  };
  const resourceVersion = Math.max(
    fleet.sequenceOf(machine.ref),
    launch ? fleet.sequenceOf(launch.ref) : 0,
    account ? fleet.sequenceOf(accountRef(account)) : 0,
    mayBeHeld ? fleet.sequenceOf(REMOVALS) : 0,
  );
  return { surroundings: Object.values(found).some(Boolean) ? found : UNTROUBLED, resourceVersion };
}

/** The Machine as Kubernetes clients see it. */
export function machineView(fleet: Fleet, machine: Machine) {
  const { surroundings, resourceVersion } = surroundingsOf(fleet, machine);
  return machineViewIn(surroundings, machine, resourceVersion);
}

export function machineViewIn(surroundings: Surroundings, machine: Machine, resourceVersion: number) {
  const failed = phaseOf(machine) === 'Failed' ? machine.failed : undefined;
  return {
    ...headerOf(machine, resourceVersion, derivedMetadata(machine)),
    spec: specOf(machine),
    status: {
      addresses: unlessEmpty(machine.vm?.instance.addresses ?? []),
      conditions: conditionsOf(machine, surroundings),
      errorMessage: failed?.message,
      errorReason: failed?.reason || undefined,
      lastUpdated: timestamp(machine.statusChangedAt),
      nodeRef: machine.node && { kind: 'Node', name: machine.node.name, uid: machine.node.uid },
      phase: phaseOf(machine),
      providerStatus: providerStatusOf(machine, surroundings),
    },
  };
}

/** What a table and a selector read of a Machine, which is a small part of its view. */
export function briefMachineView(machine: Machine) {
  const { ref, vm, node } = machine;
  const { annotations, labels } = printableData(derivedMetadata(machine));
  const state = annotations?.[Annotation.instanceState] ?? machine.annotations[Annotation.instanceState];
  return {
    kind: ref.kind,
    metadata: {
      annotations: { [Annotation.instanceState]: state },
      creationTimestamp: timestamp(machine.createdAt),
      labels: Object.assign({}, machine.labels, labels),
      name: ref.name,
      namespace: ref.namespace,
      uid: ref.uid,
    },
    spec: { providerID: vm ? vm.instance.providerId : machine.spec.providerID },
    status: printableData({
      nodeRef: node && { name: node.name },
      phase: phaseOf(machine),
      providerStatus: vm && { imageId: vm.instance.imageId },
    }),
  };
}

/** The user's labels, and those that Drover adds. */
export function labelsOf(machine: Machine): Record<string, string> {
  return { ...machine.labels, ...derivedMetadata(machine).labels };
}

/** Whether a health check or a budget concerns the Machine. None concerns the doctor's trial. */
export function selects(
  { ref, spec }: { ref: ObjectRef; spec: { selector: LabelSelector } },
  machine: Machine,
): boolean {
  return (
    machine.ref.namespace === ref.namespace && matches(spec.selector, labelsOf(machine)) && !isTrial(machine)
  );
}

function instanceStateOf(machine: Machine): string | undefined {
  return phaseOf(machine) === 'Failed' ? 'Unknown' : machine.vm?.instance.state || undefined;
}

function derivedMetadata(machine: Machine): Derived {
  const { vm } = machine;
  const state = instanceStateOf(machine);
  return {
    annotations: state ? { [Annotation.instanceState]: state } : {},
    labels: vm && {
      ...((vm.instance.region || vm.region) && { [Label.region]: vm.instance.region || vm.region }),
      ...(vm.instance.zone && { [Label.zone]: vm.instance.zone }),
      ...(vm.instance.instanceType && { [Label.instanceType]: vm.instance.instanceType }),
      ...(vm.instance.interruptible && { [Label.interruptible]: '' }),
    },
  };
}

export function specOf({ spec, vm }: Machine): Machine['spec'] {
  if (!vm) return spec;
  const metadata = vm.instance.interruptible
    ? { ...spec.metadata, labels: { ...spec.metadata?.labels, [Label.interruptible]: '' } }
    : spec.metadata;
  return { ...spec, metadata, providerID: vm.instance.providerId };
}

function providerStatusOf(machine: Machine, surroundings: Surroundings) {
  const { providerStatus: shape } = cloudOf(machine.spec.providerSpec.value).machine;
  const withCondition = (status: 'True' | 'False', at: number, reason: string, message: string) => ({
    apiVersion: shape.apiVersion,
    kind: shape.kind,
    conditions: [
      { ...condition(shape.createdCondition, status, at, { reason, message }), severity: undefined },
    ],
  });
  if (!machine.vm) {
    const trouble = launchTrouble(machine, surroundings);
    return trouble && withCondition('False', trouble.at, 'MachineCreationFailed', trouble.message);
  }
  return {
    ...withCondition(
      'True',
      machine.vm.acquiredAt,
      'MachineCreationSucceeded',
      'Machine successfully created',
    ),
    [shape.idField]: machine.vm.instance.id,
    [shape.stateField]: instanceStateOf(machine),
    imageId: machine.vm.instance.imageId,
  };
}
