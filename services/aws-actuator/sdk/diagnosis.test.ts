import { expect, test } from 'vitest';
import { ErrorCause, ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { instanceOf } from '../instances/instance.js';
import { explain } from './explain.js';

const diagnosisOf = (action, Code) =>
  explain('ec2', action, { Error: { Code }, $metadata: { httpStatusCode: 400 } }).error.diagnosis;

test.each([
  ['RunInstances', 'UnauthorizedOperation', { cause: ErrorCause.NOT_PERMITTED }],
  ['DescribeImages', 'RequestExpired', { cause: ErrorCause.REQUEST_EXPIRED, fields: [] }],
  ['RunInstances', 'OptInRequired', { cause: ErrorCause.ACCOUNT_NOT_SERVED }],
  ['RunInstances', 'InsufficientFreeAddressesInSubnet', { cause: ErrorCause.SUBNET_FULL, fields: [] }],
  ['DeleteVpc', 'DependencyViolation', { cause: ErrorCause.IN_USE }],
  ['RunInstances', 'InvalidKeyPair.NotFound', { fields: ['keyName'] }],
  ['DescribeSubnets', 'InvalidParameterValue', { fields: ['subnet'] }],
])('diagnoses %s %s', (action, code, diagnosis) => {
  expect(diagnosisOf(action, code)).toMatchObject(diagnosis);
});

test('tells that an instance died for lack of capacity', () => {
  const StateReason = { Code: 'Server.InsufficientInstanceCapacity' };
  expect(instanceOf({ State: { Name: 'terminated' }, StateReason }).shortage).toBe(ErrorClass.CAPACITY);
});
