import { diagnoser } from '../../../libs/cloud-call/diagnosis.js';
import { ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { IN_USE } from './error-classes.js';

export const diagnose = diagnoser({
  causes: [
    [/^(?:UnauthorizedOperation|AccessDenied)/, ErrorCause.NOT_PERMITTED],
    [/^(?:RequestExpired|RequestTimeTooSkewed)/, ErrorCause.REQUEST_EXPIRED],
    [/OptInRequired|PendingVerification|Blocked/, ErrorCause.ACCOUNT_NOT_SERVED],
    [/^InsufficientFreeAddressesInSubnet/, ErrorCause.SUBNET_FULL],
    [IN_USE, ErrorCause.IN_USE],
  ],
  fields: [
    [/AMI|Image/, 'ami'],
    [/Subnet/, 'subnet'],
    [/SecurityGroup|InvalidGroup/, 'securityGroups'],
    [/InstanceType/, 'instanceType'],
    [/KeyPair/, 'keyName'],
    [/Zone/, 'placement'],
  ],
});

/** What an instance that ended for this reason was short of. */
export function shortageOf(stateReason: string): ErrorClass | undefined {
  if (/Insufficient\w*Capacity/.test(stateReason)) return ErrorClass.CAPACITY;
  return /LimitExceeded/.test(stateReason) ? ErrorClass.QUOTA : undefined;
}
