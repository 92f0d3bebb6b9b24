import { callContext, inStep } from '../../../libs/cloud-call/call-context.js';
import { asFailure } from '../../../libs/cloud-call/failure.js';
import { readUserData } from '../../../libs/cloud-call/user-data.js';
import { MAX_OBJECTS_PER_MESSAGE } from '../../../libs/eventlog/streams.js';
import type { Blueprint, Resolved } from '../../../libs/gen/drover/v1/actuator.js';
import { machine } from '../../../libs/providers/aws/machine.js';
import type { Target } from '../account/accounts.js';
import { specOf } from '../inputs.js';
import type { FrozenRequest } from './frozen-request.js';
import { findImage, lookUpAll, questionsOf } from './look-ups.js';
import { checkLaunchable, runInputOf } from './run-input.js';

export async function resolve(target: Target, blueprint: Blueprint): Promise<Resolved> {
  const spec = specOf(blueprint);
  checkLaunchable(spec);
  const userDataSecret = { namespace: blueprint.namespace, name: spec.userDataSecret.name };
  await readUserData(target.secrets, userDataSecret);

  const questions = questionsOf(spec);
  const found = await countedForAll(async () => {
    const { ec2 } = await target.connect();
    let isFresh = false;
    const known = await target.caches.lookUps.get(JSON.stringify(questions), () => {
      isFresh = true;
      return lookUpAll(ec2, questions);
    });
    // A newer image may have come to match the filters at any moment. One Resolve serves a whole batch.
    return isFresh || questions.ami.id ? known : { ...known, ...(await findImage(ec2, questions)) };
  });
  const { clusterId } = blueprint;
  const runInstances = runInputOf(spec, target.platform, clusterId, found);
  const maxCount = target.caches.batchSizes.limitOf(runInstances);
  const request: FrozenRequest = { runInstances, userDataSecret, clusterId, maxCount };
  return { requestJson: JSON.stringify(request), maxMembers: machine.launchSize, footprint: '' };
}

/** An event names only so many Machines. After a failure, those beyond get an attempt of their own. */
async function countedForAll<T>(work: () => Promise<T>, objects = callContext().objects): Promise<T> {
  try {
    return await inStep({ objects: objects.slice(0, MAX_OBJECTS_PER_MESSAGE) }, work);
  } catch (thrown) {
    const rest = objects.slice(MAX_OBJECTS_PER_MESSAGE);
    if (rest.length === 0 || asFailure(thrown).error.action === '') throw thrown;
    return countedForAll(work, rest);
  }
}
