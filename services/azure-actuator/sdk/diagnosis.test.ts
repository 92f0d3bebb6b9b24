import { expect, test } from 'vitest';
import { ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { instanceOf } from '../instances/instance.js';
import { readReply } from './reply.js';

function diagnosisOf(name, code) {
  const reply = { status: 400, bodyAsText: JSON.stringify({ error: { code } }), headers: new Map() };
  try {
    return readReply({ api: 'compute', name, verb: 'write' }, reply, 0);
  } catch (failure) {
    return failure.error.diagnosis;
  }
}

test.each([
  ['VirtualMachines.CreateOrUpdate', 'LinkedAuthorizationFailed', { cause: ErrorCause.NOT_PERMITTED }],
  ['VirtualMachines.CreateOrUpdate', 'SubscriptionNotFound', { cause: ErrorCause.ACCOUNT_NOT_SERVED }],
  ['NetworkInterfaces.CreateOrUpdate', 'SubnetIsFull', { cause: ErrorCause.SUBNET_FULL, fields: [] }],
  ['Subnets.Delete', 'InUseSubnetCannotBeDeleted', { cause: ErrorCause.IN_USE }],
  ['VirtualMachines.CreateOrUpdate', 'PlatformImageNotFound', { fields: ['image'] }],
  ['Subnets.Get', 'NotFound', { fields: ['vnet', 'subnet'] }],
])('diagnoses %s %s', (action, code, diagnosis) => {
  expect(diagnosisOf(action, code)).toMatchObject(diagnosis);
});

test.each([
  ['ZonalAllocationFailed', 'No room.', ErrorClass.CAPACITY],
  ['OverconstrainedAllocationRequest', 'No room.', ErrorClass.CAPACITY],
  ['OperationNotAllowed', 'It would exceed the approved LowPriorityCores quota.', ErrorClass.QUOTA],
  ['InternalExecutionError', 'Retry later.', ErrorClass.TRANSIENT],
  ['NetworkingInternalOperationError', 'Retry later.', ErrorClass.TRANSIENT],
  ['VMStartTimedOut', 'It did not start.', ErrorClass.TRANSIENT],
  ['SomethingNew', 'Who knows.', ErrorClass.TRANSIENT],
  ['', '', ErrorClass.TRANSIENT],
  ['KeyVaultAccessForbidden', 'No access to the key.', ErrorClass.AUTH],
  ['InvalidParameter', 'The disk is too small.', ErrorClass.INVALID],
  ['VMMarketplaceInvalidInput', 'It needs a plan.', ErrorClass.INVALID],
])('classes a VM whose creation failed with "%s" like a refusal', (code, message, errorClass) => {
  const id = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m';
  const reading = { vm: { id, provisioningState: 'Failed' }, nics: [], publicIps: [] };
  expect(instanceOf(reading, { code, message }).failure).toMatchObject({
    errorClass,
    code: code || 'ProvisioningFailed',
  });
});
