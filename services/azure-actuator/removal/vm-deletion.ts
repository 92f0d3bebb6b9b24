// The steps by which a VM is deleted, and what is noted between them.
import type { VirtualMachine } from '@azure/arm-compute';
import { z } from 'zod';
import { callContext } from '../../../libs/cloud-call/call-context.js';
import { fault } from '../../../libs/cloud-call/failure.js';
import { redact } from '../../../libs/cloud-call/redact.js';
import { Unfinished } from '../../../libs/gen/drover/v1/actuator.js';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Arm } from '../account/accounts.js';
import { locate } from '../ids.js';
import { describeFault, faultOf } from '../instances/fault.js';
import { submit } from '../sdk/calls.js';
import { type Parts, partsSchema } from './parts.js';

export const DELETING = 'Deleting';

const memoSchema = z.object({
  parts: partsSchema,
  /** Set once a DELETE was accepted: why the VM had failed before that, if it had. */
  oldFault: z.string().optional(),
});

export type Memo = z.infer<typeof memoSchema>;

export const readMemo = (text: string | undefined) => (text ? memoSchema.parse(JSON.parse(text)) : undefined);

export const storeFirst = (parts: Parts) =>
  unfinished({ parts }, { waitingFor: "the list of the VM's parts to be stored", atOnce: true });

export async function deleteVm(arm: Arm, vm: VirtualMachine, memo: Memo): Promise<Unfinished> {
  if (vm.provisioningState === DELETING) return stillDeleting(memo);
  await sendDelete(arm, memo.parts.vm);
  const current = redact(describeFault(faultOf(vm)), callContext().secrets);
  const { oldFault = current } = memo;
  // A failed create stays on the VM, and is never the result of a delete. Only a new fault is.
  if (current !== '' && current !== oldFault)
    throw fault(ErrorClass.TRANSIENT, 'DeletionFailed', `the deletion failed and was sent again: ${current}`);
  return stillDeleting({ ...memo, oldFault });
}

export function sendDelete({ compute }: Arm, id: string): Promise<unknown> {
  const { group, name } = locate(id);
  return submit(compute.virtualMachines.delete(group, name).submitted());
}

export const stillDeleting = (memo: Memo) =>
  unfinished(memo, { waitingFor: 'the VM to be deleted', state: DELETING });

export function unfinished(memo: Memo | undefined, progress: Partial<Unfinished>): Unfinished {
  return Unfinished.create({ ...progress, memo: memo && JSON.stringify(memo) });
}
