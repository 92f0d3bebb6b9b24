import { inStep } from '../../../libs/cloud-call/call-context.js';
import { allFinished, asFailure } from '../../../libs/cloud-call/failure.js';
import { asError, result } from '../../../libs/cloud-call/rpc-server.js';
import type {
  Blueprint,
  InstanceRef,
  TerminateRequest_Item,
  Termination,
} from '../../../libs/gen/drover/v1/actuator.js';
import { Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { required } from '../../../libs/util/errors.js';
import type { Arm, Target } from '../account/accounts.js';
import { keyOf, locate } from '../ids.js';
import { isForeign } from '../instances/instance.js';
import { getVm } from '../instances/inventory.js';
import { REASONS } from '../reasons.js';
import { readAll } from '../sdk/calls.js';
import { launchIdOf } from '../tags.js';
import { removeParts } from './parts.js';
import { partsOf } from './plan.js';
import {
  DELETING,
  deleteVm,
  type Memo,
  readMemo,
  sendDelete,
  stillDeleting,
  storeFirst,
  unfinished,
} from './vm-deletion.js';

/** From this many VMs that are being deleted, one list finds those that need no read yet. */
const FEWEST_LISTED = 10;

const GONE: Termination = result('accepted', { lifecycle: Lifecycle.GONE, state: 'Deleted' });

export async function terminate(
  target: Target,
  blueprint: Blueprint | undefined,
  items: TerminateRequest_Item[],
): Promise<Map<string, Termination>> {
  if (items.length === 0) return new Map();
  const work = items.map(({ instance, memo }) => ({
    ref: required(instance, 'instance'),
    memo: readMemo(memo),
  }));
  const arm = await target.connect();
  const sent = work.filter(({ memo }) => memo?.oldFault !== undefined);
  const listed = sent.length >= FEWEST_LISTED ? await readAll(arm.compute.virtualMachines.listAll()) : [];
  const deleting = new Set(
    listed.flatMap(({ id, provisioningState }) => (provisioningState === DELETING ? keyOf(id) : [])),
  );

  const steps = work.map(async ({ ref, memo }): Promise<[string, Termination]> => {
    if (memo && deleting.has(keyOf(ref.instanceId)))
      return [ref.instanceId, result('unfinished', stillDeleting(memo))];
    const step = { objects: ref.machine ? [ref.machine] : [], failureReason: REASONS.deleteVm };
    const outcome = await inStep(step, async () => {
      const own = await target.connect(locate(ref.instanceId).subscription);
      return blueprint ? takeStep(own, ref, memo, blueprint) : endSurplus(own, ref);
    }).catch((thrown: unknown) => asError(asFailure(thrown)));
    return [ref.instanceId, outcome];
  });
  return new Map(await allFinished(steps));
}

/** Notes the VM's parts, then deletes the VM, then removes whichever parts outlive it. */
async function takeStep(
  arm: Arm,
  ref: InstanceRef,
  memo: Memo | undefined,
  blueprint: Blueprint,
): Promise<Termination> {
  const vm = await getVm(arm, ref.instanceId);
  if (vm && isForeign(vm, ref.recorded)) return GONE;
  if (!vm && !ref.pastLag) return result('notFound', { mayHaveLeftParts: true });
  if (!memo) return result('unfinished', storeFirst(await partsOf(arm, ref, vm, blueprint)));
  if (vm) return result('unfinished', await deleteVm(arm, vm, memo));
  const waitingFor = await removeParts(arm, memo.parts, { clusterId: blueprint.clusterId, owns: () => true });
  return waitingFor ? result('unfinished', unfinished(memo, { waitingFor, state: DELETING })) : GONE;
}

/** Its parts go by their deleteOption, and the list shows any that do not. */
async function endSurplus(arm: Arm, { instanceId, recorded }: InstanceRef): Promise<Termination> {
  const vm = await getVm(arm, instanceId);
  const launchId = vm && launchIdOf(vm, locate(instanceId));
  if (!vm || !launchId || launchId !== recorded?.launchId)
    return result('notFound', { mayHaveLeftParts: false });
  if (vm.provisioningState !== DELETING) await sendDelete(arm, instanceId);
  return result('accepted', { lifecycle: Lifecycle.TERMINATING, state: DELETING });
}
