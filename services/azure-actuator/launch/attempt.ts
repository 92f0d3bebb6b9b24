import type { VirtualMachine } from '@azure/arm-compute';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { asFailure, CloudFailure, fault } from '../../../libs/cloud-call/failure.js';
import type { LaunchResponse } from '../../../libs/gen/drover/v1/actuator.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Arm } from '../account/accounts.js';
import { failureOfOperation, rememberOperation } from '../account/operations.js';
import { idOf, keyOf } from '../ids.js';
import { launchedInstanceOf, type PutReply } from '../instances/instance.js';
import { REASONS } from '../reasons.js';
import { ifFound, submit } from '../sdk/calls.js';
import { launchIdOf, MACHINE_TAG, type Tagged, tagValue, VM_TAG } from '../tags.js';
import type { Order } from './frozen-request.js';
import { nicNameOf, publicIpNameOf } from './names.js';
import { nicBodyOf, publicIpBodyOf } from './network-bodies.js';
import { vmBodyOf } from './vm-body.js';

export type Outcome = NonNullable<LaunchResponse['result']>;

interface Dependency {
  label: string;
  id: string;
  existing: (Tagged & { provisioningState?: string }) | undefined;
  put(): Promise<unknown>;
}

/** One attempt of a launch. It takes up where any earlier one stopped, and waits for no operation. */
export class Attempt {
  /** Something that was made for the VM exists, or may. */
  leftBehind = false;
  readonly #arm: Arm;
  readonly #order: Order;

  constructor(arm: Arm, order: Order) {
    this.#arm = arm;
    this.#order = order;
  }

  /** A failure that it throws created no VM. */
  async run(customData: string, replay = false): Promise<Outcome> {
    if (replay) return this.#replay(customData);
    const { group, name } = this.#order;
    const { networkInterfaces } = this.#arm.network;
    const nicName = nicNameOf(name);
    const existing = await inStep({ failureReason: REASONS.createNic }, () =>
      ifFound(networkInterfaces.get(group, nicName)),
    );
    if (existing) this.#requireOwn(existing, `network interface ${nicName}`);
    if (existing?.virtualMachine) return this.#adopt();

    const nic = {
      label: `network interface ${nicName}`,
      id: idOf(this.#order, 'nic', nicName),
      existing,
      put: () => networkInterfaces.beginCreateOrUpdate(group, nicName, nicBodyOf(this.#order)),
    };
    const waiting =
      (await inStep({ failureReason: REASONS.createPublicIp }, () => this.#ensurePublicIp())) ??
      (await inStep({ failureReason: REASONS.createNic }, () => this.#ensure(nic)));
    if (waiting) return waiting;
    await inStep({ failureReason: REASONS.createAvailabilitySet }, () => this.#ensureAvailabilitySet());
    return this.#createVm(customData);
  }

  /** Shows whether Azure refuses a create-only PUT for a VM that exists, which a late attempt relies on. */
  async #replay(customData: string): Promise<Outcome> {
    const reply = await this.#putVm(await vmBodyOf(this.#order, customData));
    if (reply.status === 412) return this.#adopt();
    const message = `Azure answered HTTP ${reply.status} to a create-only PUT for a VM that exists`;
    return { $case: 'unclear', value: fault(ErrorClass.INVALID, 'ConditionIgnored', message).error };
  }

  async #putVm(body: VirtualMachine) {
    const { group, name } = this.#order;
    return submit(
      this.#arm.compute.virtualMachines.createOrUpdate(group, name, body, { ifNoneMatch: '*' }).submitted(),
    );
  }

  async #ensurePublicIp(): Promise<Outcome | undefined> {
    const { publicIp, group, clusterId, name: vmName } = this.#order;
    if (!publicIp) return undefined;
    const { publicIPAddresses } = this.#arm.network;
    const name = publicIpNameOf(clusterId, vmName);
    const existing = await ifFound(publicIPAddresses.get(group, name));
    if (existing) this.#requireOwn(existing, `public IP ${name}`);
    return this.#ensure({
      label: `public IP ${name}`,
      id: idOf(this.#order, 'publicIp', name),
      existing,
      put: () => publicIPAddresses.beginCreateOrUpdate(group, name, publicIpBodyOf(this.#order)),
    });
  }

  /** Undefined once it is ready. One that failed is sent again, and its failure is this attempt's. */
  async #ensure(dependency: Dependency): Promise<Outcome | undefined> {
    const { label, existing } = dependency;
    if (existing?.provisioningState === 'Failed') {
      const failure = await failureOfOperation(this.#arm, 'PUT', dependency.id);
      await this.#put(dependency);
      throw failure ?? fault(ErrorClass.TRANSIENT, 'ProvisioningFailed', `${label} is Failed`);
    }
    const state = existing ? existing.provisioningState : await this.#put(dependency);
    if (state === 'Succeeded') return undefined;
    return {
      $case: 'unfinished',
      value: { waitingFor: `${label} to be ready`, memo: '', atOnce: false, state: '' },
    };
  }

  async #put({ id, put }: Dependency): Promise<string | undefined> {
    const reply = await submit(put()).catch((thrown: unknown) => {
      this.leftBehind ||= asFailure(thrown).mayHaveActed;
      throw thrown;
    });
    this.leftBehind = true;
    await rememberOperation(this.#arm, 'PUT', id, reply);
    return (reply.body as PutReply).properties?.provisioningState;
  }

  async #ensureAvailabilitySet(): Promise<void> {
    const { availabilitySet: set, group, tags } = this.#order;
    if (!set) return;
    const { availabilitySets } = this.#arm.compute;
    // The set outlives this Machine, so it does not carry the Machine's tags.
    const shared = Object.entries(tags).filter(([key]) => key !== MACHINE_TAG && key !== VM_TAG);
    await this.#arm.availabilitySets.get(keyOf(this.#order.vm.availabilitySet?.id), async () => {
      if (await ifFound(availabilitySets.get(group, set.name))) return;
      await submit(
        availabilitySets.createOrUpdate(group, set.name, { ...set.body, tags: Object.fromEntries(shared) }),
      );
    });
  }

  async #createVm(customData: string): Promise<Outcome> {
    const order = this.#order;
    const body = await vmBodyOf(order, customData);
    const reply = await this.#putVm(body).catch(asFailure);
    if (reply instanceof CloudFailure) {
      if (reply.mayHaveActed) return { $case: 'unclear', value: reply.error };
      throw this.#allowForRemovedSet(reply);
    }
    if (reply.status === 412) return this.#adopt();
    const { provisioningState, vmId } = (reply.body as PutReply).properties ?? {};
    return launched(order, { ...body, provisioningState, vmId });
  }

  /** The deletion of a set's last VM removes its availability set, perhaps just after this attempt saw it. */
  #allowForRemovedSet(failure: CloudFailure): CloudFailure {
    const { availabilitySet: set, vm } = this.#order;
    const { error } = failure;
    if (!set || !error.mayBeLag || !error.message.toLowerCase().includes(set.name.toLowerCase()))
      return failure;
    this.#arm.availabilitySets.forget(keyOf(vm.availabilitySet?.id));
    return new CloudFailure({ ...error, errorClass: ErrorClass.TRANSIENT });
  }

  /** Azure says that a VM has the name. */
  async #adopt(): Promise<Outcome> {
    const order = this.#order;
    const vm = await ifFound(this.#arm.compute.virtualMachines.get(order.group, order.name)).catch(asFailure);
    if (vm instanceof CloudFailure) return { $case: 'unclear', value: vm.error };
    if (!vm) {
      const { error } = fault(
        ErrorClass.TRANSIENT,
        'NotVisibleYet',
        `VM ${order.name} exists, but no read shows it yet`,
      );
      return { $case: 'unclear', value: error };
    }
    if (launchIdOf(vm, order) === order.launchId) return launched(order, vm);
    this.#requireOwn(vm, `VM ${order.name}`);
    const { error } = fault(ErrorClass.TRANSIENT, 'NameSpent', `VM ${order.name} is from an earlier launch`);
    return { $case: 'tokenSpent', value: error };
  }

  #requireOwn(resource: Tagged, label: string): void {
    const { machineUid, group } = this.#order;
    if (tagValue(resource, MACHINE_TAG) !== machineUid) {
      const message = `${label} exists in ${group} and was not made for this Machine. Give the Machine another name, or a spec.providerID to take a VM over`;
      throw fault(ErrorClass.INVALID, 'NameInUse', message);
    }
    this.leftBehind = true;
  }
}

function launched(order: Order, vm: Parameters<typeof launchedInstanceOf>[1]): Outcome {
  return { $case: 'launched', value: { instances: [launchedInstanceOf(order, vm)] } };
}
