// What the state calls for, and observe-only mode holds back.
import type { ObjectRef } from '../../../libs/gen/drover/v1/cloud.js';
import type { Remark } from '../../../libs/gen/drover/v1/oversight.js';
import { AUTOSCALER_REF } from '../../../libs/model/autoscaler/state.js';
import type { Aggregate } from '../../../libs/model/fleet/kinds.js';
import type { HealthCheck } from '../../../libs/model/health-check/state.js';
import { isExcludedFromDrain } from '../../../libs/model/machine/hooks.js';
import type { Machine } from '../../../libs/model/machine/state.js';
import type { MachineSet } from '../../../libs/model/machine-set/state.js';
import { autoscalerOf } from '../../../libs/model/queries/autoscaler.js';
import { isBeingHandedBack } from '../../../libs/model/queries/hand-back.js';
import { pendingNetworkWrites } from '../../../libs/model/queries/network-steps.js';
import { placementOf } from '../../../libs/providers/placement.js';
import { MACHINE_FINALIZER } from '../../../libs/schema/well-known.js';
import { decideHealthCheck } from '../health-check/decide.js';
import { decideMachineSet } from '../machine-set/decide.js';
import { nodeOf } from '../node/link.js';
import { nodePatch } from '../node/sync.js';
import { evidenceOfInterruption } from '../removal/interruption.js';
import type { World } from '../shell/decision.js';
import { remark } from '../shell/finding.js';
import { victimsIn } from './mode.js';

export function withheldWork(world: World): Remark[] {
  return [
    ...world.fleet.everything().flatMap((aggregate) => withheldFor(aggregate, world)),
    ...autoscalerOf(world.fleet).withheld.map((line) => remark('autoscale', AUTOSCALER_REF, line)),
  ];
}

function withheldFor({ type, state }: Aggregate, world: World): Remark[] {
  switch (type) {
    case 'machine':
      return state.deletion ? ofDeletion(state) : ofMachine(state, world);
    case 'machineSet':
      return ofSet(state, world);
    case 'healthCheck':
      return ofHealthCheck(state, world);
    case 'network':
      return pendingNetworkWrites(state, world.fleet).map((write) => remark('network', state.ref, write));
    default:
      return [];
  }
}

function ofMachine(machine: Machine, world: World): Remark[] {
  const { ref, vm, failed, spec } = machine;
  if (!vm) {
    const { instanceType, provider, region } = placementOf(spec.providerSpec.value, ref.namespace);
    const launch = remark('launch', ref, `Launch a ${instanceType} on ${provider} ${region}`.trim());
    return failed ? ofLeftovers(machine) : [...(machine.discarded ? ofLeftovers(machine) : []), launch];
  }
  const node = world.cluster.fresh ? nodeOf(machine, world) : undefined;
  const evidence = evidenceOfInterruption(machine, node, world.fleet);
  return [
    ...(evidence ? [remark('delete', ref, `Delete the spot Machine: ${evidence}`)] : []),
    ...(node && nodePatch(machine, node)
      ? [remark('patch-node', ref, `Give Node ${node.metadata.name} its labels, annotations and taints`)]
      : []),
  ];
}

/** All the steps that remain, and not only the next, since the operator must see that a VM will end. */
function ofDeletion(machine: Machine): Remark[] {
  const { ref, vm, node, drained, claim, finalizers } = machine;
  if (!finalizers.includes(MACHINE_FINALIZER) || (vm && isBeingHandedBack(machine))) return [];
  const drains = node?.exists && !drained && !isExcludedFromDrain(machine);
  return [
    ...(drains ? [remark('drain', ref, `Cordon Node ${node.name} and evict its pods`)] : []),
    ...(vm && !vm.terminationAccepted ? [remark('terminate', ref, `Terminate ${vm.instance.id}`)] : []),
    ...(claim ? [remark('terminate', ref, `Finish launch ${claim}, and terminate what it made`)] : []),
    ...(node?.exists ? [remark('delete-node', ref, `Delete Node ${node.name}`)] : []),
    ...ofLeftovers(machine),
  ];
}

function ofLeftovers({ ref, leftovers }: Machine): Remark[] {
  return leftovers ? [remark('clear', ref, 'Remove what its failed launches left')] : [];
}

function ofSet(set: MachineSet, world: World): Remark[] {
  const { name } = set.ref;
  return (decideMachineSet(set, set.ref.uid, world).events ?? []).flatMap((each) => {
    if (each.$case === 'machinesPlanned')
      return remark('scale-up', set.ref, `Create and launch ${each.value.machines.length} more`);
    const why = `MachineSet ${name} ${each.$case === 'rollout' ? 'rolls out a new template' : 'has too many'}`;
    return (victimsIn(each) ?? []).flatMap((ref) => deletionOf(ref, why, world));
  });
}

function ofHealthCheck(check: HealthCheck, world: World): Remark[] {
  const { events = [] } = decideHealthCheck(check, true, world);
  const due = events.flatMap(({ $case, value }) => ($case === 'remediationStarted' ? value.targets : []));
  return [...check.targets, ...due].flatMap(({ machine, reason }) =>
    deletionOf(machine, `MachineHealthCheck ${check.ref.name} finds that ${reason}`, world),
  );
}

function deletionOf(ref: ObjectRef | undefined, why: string, { fleet }: World): Remark[] {
  const machine = ref && fleet.machine(ref);
  if (!machine || machine.deletion) return [];
  const vm = machine.vm ? ` and terminate ${machine.vm.instance.id}` : '';
  return [remark('delete', machine.ref, `Delete the Machine${vm}: ${why}`)];
}
