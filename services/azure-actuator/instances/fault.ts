// Why a VM's last operation failed.
import type { VirtualMachine } from '@azure/arm-compute';
import { labelSafeCode } from '../../../libs/cloud-call/failure.js';
import { CloudError, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { diagnose } from '../sdk/diagnosis.js';
import { classOfOperation, mayBeLag } from '../sdk/error-classes.js';

export interface Fault {
  code: string;
  message: string;
}

/** Azure's code and message. Both are empty if the instance view has none. */
export function faultOf({ instanceView }: VirtualMachine): Fault {
  const status = instanceView?.statuses?.find(({ code }) => /^ProvisioningState\/failed/i.test(code ?? ''));
  return { code: status?.code?.split('/')[2] ?? '', message: status?.message ?? '' };
}

export const describeFault = ({ code, message }: Fault): string => [code, message].filter(Boolean).join(': ');

/** The error that the PUT would have got, had Azure known at once. */
export function asRefusal(fault: Fault): CloudError {
  const code = labelSafeCode(fault.code || 'ProvisioningFailed');
  const message = fault.message || 'the VM is in the state Failed';
  const errorClass = classOfOperation({ code, message });
  const error = { errorClass, code, message, action: 'VirtualMachines.CreateOrUpdate' };
  const lag = errorClass === ErrorClass.INVALID && mayBeLag(code);
  return CloudError.fromPartial({ ...error, mayBeLag: lag, diagnosis: diagnose(error) });
}
