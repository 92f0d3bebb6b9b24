import {
  CreateTagsCommand,
  type EC2Client,
  type Reservation,
  RunInstancesCommand,
} from '@aws-sdk/client-ec2';
import { inStep } from '../../../libs/cloud-call/call-context.js';
import { asFailure, CloudFailure } from '../../../libs/cloud-call/failure.js';
import { readUserData } from '../../../libs/cloud-call/user-data.js';
import type { LaunchRequest } from '../../../libs/gen/drover/v1/actuator.js';
import { ErrorClass, type Instance } from '../../../libs/gen/drover/v1/cloud.js';
import { UserError } from '../../../libs/util/errors.js';
import type { Target } from '../account/accounts.js';
import { noteOwner } from '../account/identity.js';
import { instanceOf } from '../instances/instance.js';
import { REASONS } from '../reasons.js';
import { UNREADABLE_REPLY } from '../sdk/explain.js';
import { clusterTag } from '../tags.js';
import { attemptOf, thaw } from './frozen-request.js';

const TOKEN_SPENT = new Set(['IdempotentParameterMismatch', 'IdempotentInstanceTerminated']);

export async function launch(
  target: Target,
  { launchId, requestJson, members }: LaunchRequest,
): Promise<Instance[]> {
  // Given no token, the SDK would invent one, and a replay would launch again.
  if (launchId === '' || members.length === 0) throw new UserError('a launch needs an id and members');
  const { runInstances, userDataSecret, clusterId, maxCount = members.length } = thaw(requestJson);
  const userData = await readUserData(target.secrets, userDataSecret);
  const { ec2 } = await target.connect();

  const count = Math.min(members.length, maxCount);
  const command = new RunInstancesCommand(attemptOf(runInstances, launchId, count, userData));
  const step = { failureReason: REASONS.launch, judge: namesItsInstances };
  const { Instances = [], OwnerId } = await inStep(step, () => ec2.send(command)).catch((thrown: unknown) => {
    const { error } = asFailure(thrown);
    target.caches.batchSizes.refused(runInstances, count, error);
    // What was looked up may be gone, and the account's other blueprints may share it.
    if (error.errorClass === ErrorClass.INVALID) target.caches.lookUps.clear();
    throw thrown;
  });
  noteOwner(ec2, OwnerId);
  target.caches.batchSizes.launched(runInstances, Instances.length);

  const hostId = runInstances.Placement?.HostId;
  if (hostId) await shareHost(target, ec2, hostId, clusterId);
  return Instances.map((instance) => instanceOf({ ...instance, OwnerId }));
}

/** "refused" promises that this attempt created nothing. */
export function launchOutcomeOf({ error, mayHaveActed }: CloudFailure): 'refused' | 'unclear' | 'tokenSpent' {
  if (error.action !== 'RunInstances') return 'refused';
  if (TOKEN_SPENT.has(error.code)) return 'tokenSpent';
  return mayHaveActed ? 'unclear' : 'refused';
}

function namesItsInstances(output: unknown): CloudFailure | undefined {
  const { Instances = [] } = output as Reservation;
  if (Instances.length > 0 && Instances.every(({ InstanceId }) => InstanceId)) return undefined;
  const message = 'the reply is a success, but names no instance';
  return new CloudFailure(
    { errorClass: ErrorClass.TRANSIENT, code: UNREADABLE_REPLY, message },
    { mayHaveActed: true },
  );
}

/** The launch stands whether or not this works. A failure has its event, and the next launch tries again. */
async function shareHost(target: Target, ec2: EC2Client, hostId: string, clusterId: string): Promise<void> {
  const command = new CreateTagsCommand({
    Resources: [hostId],
    Tags: [{ Key: clusterTag(clusterId), Value: 'shared' }],
  });
  const send = () => inStep({ failureReason: REASONS.hostTags }, () => ec2.send(command));
  await target.caches.taggedHosts.get(`${hostId}/${clusterId}`, send).catch(asFailure);
}
