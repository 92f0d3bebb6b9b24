import { type EC2Client, TerminateInstancesCommand } from '@aws-sdk/client-ec2';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { allFinished, asFailure, fault } from '../../../libs/cloud-call/failure.js';
import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { Blueprint, TerminateRequest_Item, Termination } from '../../../libs/gen/drover/v1/actuator.js';
import { type CloudError, ErrorClass, type Instance, Lifecycle } from '../../../libs/gen/drover/v1/cloud.js';
import { chunks, groupBy } from '../../../libs/util/collections.js';
import { required } from '../../../libs/util/errors.js';
import type { Target } from '../account/accounts.js';
import { requireAccount } from '../account/identity.js';
import { specOf } from '../inputs.js';
import { deregister } from '../load-balancers/deregister.js';
import { REASONS } from '../reasons.js';
import type { Clients } from '../sdk/clients.js';
import { NO_SUCH_INSTANCE } from '../sdk/error-classes.js';
import { UNREADABLE_REPLY } from '../sdk/explain.js';
import { type Member, machinesOf, sendIsolating } from '../sdk/isolate.js';
import { lifecycleOf } from './instance.js';

const ONE_INSTANCES_FAULT = /^(?:InvalidInstanceID(?:\..+)?|OperationNotPermitted|IncorrectInstanceState)$/;

export async function terminate(
  target: Target,
  blueprint: Blueprint | undefined,
  items: TerminateRequest_Item[],
): Promise<Map<string, Termination>> {
  if (items.length === 0) return new Map();
  const instances = items.map(({ instance, addresses }) => {
    const { instanceId, machine, recorded } = required(instance, 'instance');
    return { id: instanceId, machine, addresses, recorded };
  });
  const loadBalancers = (blueprint && specOf(blueprint).loadBalancers) ?? [];
  const clients = await target.connect();

  const batches = chunks(instances, MAX_OBJECTS_PER_MESSAGE).map(async (batch) => {
    const blocked = new Map(await deregister(clients, loadBalancers, batch));
    const free = batch.filter(({ id }) => !blocked.has(id));
    const held = [...blocked].map(([id, error]): [string, Termination] => [id, failed(error)]);
    const results = new Map(await terminateAll(clients.ec2, free));
    const unknown = free.filter(({ id }) => results.get(id)?.result?.$case === 'notFound');
    return [...held, ...results, ...(await doubtsAbout(clients, unknown))];
  });
  return new Map((await allFinished(batches)).flat());
}

/** A failure in place of each "not found" that may have come from another account. */
async function doubtsAbout(
  clients: Clients,
  unknown: (Member & { recorded?: Instance })[],
): Promise<[string, Termination][]> {
  const doubts: [string, Termination][] = [];
  const mayLive = unknown.filter(({ recorded }) => recorded?.lifecycle !== Lifecycle.GONE);
  for (const [accountId, some] of groupBy(mayLive, ({ recorded }) => recorded?.accountId)) {
    await inStep({ objects: machinesOf(some) }, () => requireAccount(clients, accountId)).catch(
      (thrown: unknown) => {
        for (const { id } of some) doubts.push([id, failed(asFailure(thrown).error)]);
      },
    );
  }
  return doubts;
}

async function terminateAll(ec2: EC2Client, members: Member[]): Promise<[string, Termination][]> {
  const states = new Map<string | undefined, string | undefined>();
  const errors = new Map(
    await sendIsolating({
      members,
      failureReason: REASONS.terminate,
      culpritCodes: ONE_INSTANCES_FAULT,
      async send(some) {
        const InstanceIds = [...new Set(some.map(({ id }) => id))];
        const { TerminatingInstances = [] } = await ec2.send(new TerminateInstancesCommand({ InstanceIds }));
        for (const { InstanceId, CurrentState } of TerminatingInstances)
          states.set(InstanceId, CurrentState?.Name);
      },
    }),
  );
  return members.map(({ id }) => [id, terminationOf(states.get(id), errors.get(id))]);
}

function terminationOf(state: string | undefined, error: CloudError | undefined): Termination {
  if (state) return { result: { $case: 'accepted', value: { lifecycle: lifecycleOf(state), state } } };
  if (error && NO_SUCH_INSTANCE.test(error.code))
    return { result: { $case: 'notFound', value: { mayHaveLeftParts: false } } };
  const leftOut = 'the reply to TerminateInstances left this instance out';
  return failed(error ?? fault(ErrorClass.TRANSIENT, UNREADABLE_REPLY, leftOut).error);
}

function failed(error: CloudError): Termination {
  return { result: { $case: 'error', value: error } };
}
