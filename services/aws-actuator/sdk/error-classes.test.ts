import { expect, test } from 'vitest';
import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import { classOf } from './error-classes.js';

test.each([
  ['INVALID', 400, 'InvalidParameterCombination MissingParameter UnknownParameter InvalidAMIID.Malformed'],
  [
    'INVALID',
    400,
    'InvalidKeyPair.NotFound UnsupportedOperation VPCIdNotSpecified TagPolicyViolation TagLimitExceeded',
  ],
  ['CAPACITY', 500, 'InsufficientInstanceCapacity InsufficientHostCapacity InsufficientVolumeCapacity'],
  [
    'CAPACITY',
    400,
    'InsufficientFreeAddressesInSubnet ReservationCapacityExceeded Unsupported SpotMaxPriceTooLow',
  ],
  [
    'CAPACITY',
    400,
    'InvalidCapacityReservationState.PendingActivation UnavailableHostRequirements IncompatibleHostRequirements',
  ],
  ['INVALID', 400, 'VolumeTypeNotAvailableInZone ZonesMismatched VolumeIOPSLimit'],
  ['TRANSIENT', 400, 'ResourceCountExceeded'],
  ['QUOTA', 400, 'VcpuLimitExceeded InstanceLimitExceeded MaxSpotInstanceCountExceeded VolumeLimitExceeded'],
  [
    'AUTH',
    400,
    'AuthFailure UnauthorizedOperation InvalidClientTokenId RequestExpired OptInRequired Blocked',
  ],
  ['AUTH', 400, 'ExpiredToken ExpiredTokenException AccessDenied SignatureDoesNotMatch InvalidIdentityToken'],
  [
    'AUTH',
    400,
    'MissingAuthenticationToken AuthFailure.ServiceLinkedRoleCreationNotPermitted PendingVerification',
  ],
  ['THROTTLED', 503, 'RequestLimitExceeded'],
  ['THROTTLED', 400, 'Throttling ThrottlingException RequestLimitExceeded'],
  ['TRANSIENT', 500, 'InternalError Unavailable InvalidSomething'],
  ['TRANSIENT', 400, 'IncorrectInstanceState ConcurrentTagAccess NeverSeenBefore InvalidPaginationToken'],
])('%s for HTTP %i with %s', (expected, status, codes) => {
  for (const code of codes.split(' ')) {
    expect(classOf({ service: 'ec2', action: 'RunInstances', status, code }), code).toBe(
      ErrorClass[expected],
    );
  }
});

test('"not found" for something that a read has shown is lag', () => {
  const refusal = { service: 'ec2', action: 'CreateTags', status: 400 };
  expect(classOf({ ...refusal, code: 'InvalidVolume.NotFound' })).toBe(ErrorClass.TRANSIENT);
  expect(classOf({ ...refusal, code: 'InvalidParameterValue' })).toBe(ErrorClass.INVALID);
});

test('no refusal from STS fails a Machine', () => {
  expect(classOf({ service: 'sts', action: 'AssumeRole', status: 400, code: 'ValidationError' })).toBe(
    ErrorClass.AUTH,
  );
});
