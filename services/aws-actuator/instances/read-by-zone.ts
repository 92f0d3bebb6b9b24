// While a zone is disrupted, EC2 fails every read of instances but one that names only ids in other zones.
import type { EC2Client } from '@aws-sdk/client-ec2';
import { allFinished, type CloudFailure } from '../../../libs/cloud-call/failure.js';
import type { InstanceRef } from '../../../libs/gen/drover/v1/actuator.js';
import { groupBy } from '../../../libs/util/collections.js';
import { type OwnedInstance, readInstances } from '../find-instances.js';
import { REASONS } from '../reasons.js';
import { NO_SUCH_INSTANCE } from '../sdk/error-classes.js';
import { type Errors, sendIsolating } from '../sdk/isolate.js';

/** AWS names no code for it, so any server error or silence may be that. */
export function mayBeOneZone({ error, mayHaveActed }: CloudFailure): boolean {
  return error.action === 'DescribeInstances' && mayHaveActed;
}

/** An instance that is in neither result is one that EC2 has said it does not know. */
export async function readByZone(
  ec2: EC2Client,
  refs: InstanceRef[],
): Promise<{ found: OwnedInstance[]; errors: Errors }> {
  const found: OwnedInstance[] = [];
  const reads = [...groupBy(refs, ({ recorded }) => recorded?.zone).values()].map((inZone) =>
    sendIsolating({
      members: inZone.map(({ instanceId, machine }) => ({ id: instanceId, machine })),
      failureReason: REASONS.read,
      culpritCodes: NO_SUCH_INSTANCE,
      async send(some) {
        const InstanceIds = [...new Set(some.map(({ id }) => id))];
        found.push(...(await readInstances(ec2, { InstanceIds }, REASONS.read)));
      },
    }),
  );
  const errors = (await allFinished(reads)).flat();
  return { found, errors: errors.filter(([, { code }]) => !NO_SUCH_INSTANCE.test(code)) };
}
