import { allFinished, asFailure, fault } from '../../../libs/cloud-call/failure.js';
import { result } from '../../../libs/cloud-call/rpc-server.js';
import { ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { DeleteResourceResponse } from '../../../libs/gen/drover/v1/network_actuator.js';
import { rememberOperation } from '../account/operations.js';
import { keyOf } from '../ids.js';
import { readAll, submit } from '../sdk/calls.js';
import { isInUse } from '../sdk/error-classes.js';
import { isOwn, type Subject } from './subject.js';

const MAX_NAMED = 5;

export async function remove(subject: Subject, id: string): Promise<DeleteResourceResponse> {
  const { arm, at, request } = subject;
  const found = keyOf(id) === keyOf(subject.id) ? await subject.get() : undefined;
  // Where someone else's has the name, this Network's has gone.
  if (!found || !isOwn(subject, found)) return result('notFound', {});
  if (found.provisioningState === 'Deleting') return result('accepted', { finished: false });

  const contents = request.kind === 'ResourceGroup' ? await contentsOf(subject) : (found.children ?? []);
  if (contents.length > 0)
    return result('inUse', {
      ...notEmpty(at.name, contents).error,
      diagnosis: { cause: ErrorCause.IN_USE, fields: [] },
    });
  try {
    const reply = await submit(subject.remove());
    if (reply.status === 204 || reply.status === 404) return result('notFound', {});
    await rememberOperation(arm, 'DELETE', id, reply);
    // A launch must not find a subnet in the cache that has gone.
    arm.networks.clear();
    return result('accepted', { finished: reply.status !== 202 && !reply.operation, memo: reply.operation });
  } catch (thrown) {
    const failure = asFailure(thrown);
    if (isInUse(failure.error.code)) return result('inUse', failure.error);
    throw failure;
  }
}

/** Resource Manager's list of a group trails the providers', so Compute is asked too for what holds data. */
async function contentsOf({ arm, at: { group } }: Subject): Promise<{ name?: string }[]> {
  const listed = await readAll((await arm.resources()).resources.listByResourceGroup(group));
  if (listed.length > 0) return listed;
  const { virtualMachines, disks } = arm.compute;
  return (
    await allFinished([readAll(virtualMachines.list(group)), readAll(disks.listByResourceGroup(group))])
  ).flat();
}

function notEmpty(name: string, contents: { name?: string }[]) {
  const named = contents.slice(0, MAX_NAMED).map((each) => each.name);
  const rest = contents.length > MAX_NAMED ? ` and ${contents.length - MAX_NAMED} more` : '';
  const message = `${name} still holds ${named.join(', ')}${rest}, which its deletion would take along`;
  return fault(ErrorClass.TRANSIENT, 'NotEmpty', message);
}
