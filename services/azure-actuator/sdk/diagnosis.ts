import { diagnoser } from '../../../libs/cloud-call/diagnosis.js';
import { ErrorCause } from '../../../libs/gen/drover/v1/cloud.js';

export const diagnose = diagnoser({
  causes: [
    [/AuthorizationFailed/, ErrorCause.NOT_PERMITTED],
    [/^SubnetIsFull/, ErrorCause.SUBNET_FULL],
    [/InUse|CannotBeDeleted|CannotDelete/, ErrorCause.IN_USE],
    [/Subscription/, ErrorCause.ACCOUNT_NOT_SERVED],
  ],
  fields: [
    [/Image/, 'image'],
    [/Subnet/, 'vnet', 'subnet'],
    [/ApplicationSecurityGroup/, 'applicationSecurityGroups'],
    [/SecurityGroup/, 'securityGroup'],
    [/InstanceType|ResourceSkus/, 'vmSize'],
    [/Zone/, 'zone'],
  ],
});
