import { inStep } from '../../../libs/cloud-call/call-context.js';
import { asFailure, fault } from '../../../libs/cloud-call/failure.js';
import { readUserData } from '../../../libs/cloud-call/user-data.js';
import type {
  FindLaunchedRequest,
  LaunchRequest,
  LaunchResponse,
} from '../../../libs/gen/drover/v1/actuator.js';
import { ErrorClass, type Instance } from '../../../libs/gen/drover/v1/cloud.js';
import type { Target } from '../account/accounts.js';
import { launchedInstanceOf } from '../instances/instance.js';
import { REASONS } from '../reasons.js';
import { ifFound } from '../sdk/calls.js';
import { launchIdOf } from '../tags.js';
import { Attempt, type Outcome } from './attempt.js';
import { orderOf } from './frozen-request.js';

/** Throws only before anything has been asked for. */
export async function launch(target: Target, request: LaunchRequest): Promise<LaunchResponse> {
  const order = orderOf(request);
  if (order.name.length > order.maxNameLength) {
    const message = `the Machine's name may have at most ${order.maxNameLength} characters, for the names of its VM, public IP and disks to fit`;
    throw fault(ErrorClass.INVALID, 'NameTooLong', message);
  }
  const customData = await readUserData(target.secrets, order.userDataSecret);
  const arm = await target.connect(order.subscription);

  const attempt = new Attempt(arm, order);
  const refuse = (thrown: unknown): Outcome => {
    const { error } = asFailure(thrown);
    // What was looked up may be gone, and other blueprints may share it.
    if (error.errorClass === ErrorClass.INVALID) arm.networks.clear();
    return { $case: 'refused', value: error };
  };
  const result = await inStep({ failureReason: REASONS.createVm }, () =>
    attempt.run(customData, request.replay),
  ).catch(refuse);
  return { result, leftBehind: attempt.leftBehind };
}

export async function findLaunched(target: Target, request: FindLaunchedRequest): Promise<Instance[]> {
  const order = orderOf(request);
  const { compute } = await target.connect(order.subscription);
  const vm = await ifFound(compute.virtualMachines.get(order.group, order.name));
  return vm && launchIdOf(vm, order) === order.launchId ? [launchedInstanceOf(order, vm)] : [];
}
