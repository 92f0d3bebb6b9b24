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

test('tells that a VM failed for lack of capacity', () => {
  const id = '/subscriptions/s/resourceGroups/g/providers/Microsoft.Compute/virtualMachines/m';
  const reading = { vm: { id, provisioningState: 'Failed' }, nics: [], publicIps: [] };
  expect(instanceOf(reading, 'ZonalAllocationFailed: No room.').shortage).toBe(ErrorClass.CAPACITY);
});
