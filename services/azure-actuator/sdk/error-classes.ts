import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';
import type { Api } from './actions.js';

interface Refusal {
  api: Api;
  status: number;
  code: string;
  message: string;
}

const oneOf = (...codes: string[]) => new RegExp(`^(?:${codes.join('|')})$`, 'i');

/** Something still depends on what was to be deleted. */
const IN_USE = oneOf(
  'InUse\\w+CannotBeDeleted',
  'PublicIPAddressCannotBeDeleted',
  'CannotDeleteNatGatewayAssociatedToSubnet',
  'NatGatewayInUseBySubnet',
);

const BY_CODE: [RegExp, ErrorClass][] = [
  [
    oneOf('SkuNotAvailable', '\\w*AllocationFailed', 'Overconstrained\\w*AllocationRequest', 'SubnetIsFull'),
    ErrorClass.CAPACITY,
  ],
  [oneOf('\\w*QuotaExceeded', '\\w+CountLimitReached'), ErrorClass.QUOTA],
  [
    oneOf(
      'RetryableError\\w*',
      'AnotherOperationInProgress',
      'CanceledAndSupersededDueToAnotherOperation',
      'OperationPreempted',
      'ReferencedResourceNotProvisioned',
      'NicReservedForAnotherVm',
      'NicInUse',
    ),
    ErrorClass.TRANSIENT,
  ],
  [IN_USE, ErrorClass.TRANSIENT],
  [
    oneOf(
      'SubscriptionNotFound',
      'InvalidSubscriptionId',
      'ReadOnlyDisabledSubscription',
      'MissingSubscriptionRegistration',
    ),
    ErrorClass.AUTH,
  ],
  [oneOf('RequestDisallowedByPolicy', 'PropertyChangeNotAllowed'), ErrorClass.INVALID],
];

const STATUS_BY_CODE: [RegExp, number][] = [
  [/Internal/i, 500],
  [/Authorization|Forbidden/i, 403],
  [/^OperationNotAllowed$/i, 409],
  [
    /^(?:BadRequest|ConflictingUserInput)$|Invalid|NotFound$|NotSupported|Unsupported|Marketplace|Purchase/i,
    400,
  ],
];

/** What Azure also answers for something that it has only just made, or is still changing. */
const MAY_BE_LAG = oneOf(
  'NotFound',
  'ResourceNotFound',
  'ResourceGroupNotFound',
  'InvalidResourceReference',
  'OperationNotAllowed',
);

export function classOf({ api, status, code, message }: Refusal): ErrorClass {
  const known = BY_CODE.find(([codes]) => codes.test(code))?.[1];
  if (known) return known;
  if (status === 429) return ErrorClass.THROTTLED;
  if (status >= 500 || status === 408) return ErrorClass.TRANSIENT;
  if (api === 'login' || status === 401 || status === 403) return ErrorClass.AUTH;
  // Only its message tells this code's uses apart.
  if (code === 'OperationNotAllowed' && /lower than the current spot price/i.test(message))
    return ErrorClass.CAPACITY;
  if (code === 'OperationNotAllowed')
    return /quota|LowPriorityCores/i.test(message) ? ErrorClass.QUOTA : ErrorClass.INVALID;
  return status === 409 ? ErrorClass.TRANSIENT : ErrorClass.INVALID;
}

/** A VM's operation fails with no HTTP status, so its code stands for one. An unknown code may pass. */
export function classOfOperation(failure: Pick<Refusal, 'code' | 'message'>): ErrorClass {
  const status = STATUS_BY_CODE.find(([codes]) => codes.test(failure.code))?.[1] ?? 500;
  return classOf({ api: 'compute', status, ...failure });
}

/** The group, virtual network, subnet or security group is missing, and a Network may yet make it. */
export function lacksNetwork(action: string, { status, code, message }: Omit<Refusal, 'api'>): boolean {
  if (code === 'ResourceGroupNotFound') return true;
  if (code === 'InvalidResourceReference')
    return /\/(?:virtualNetworks|networkSecurityGroups)\//i.test(message);
  return status === 404 && /^(?:Subnets|NetworkSecurityGroups)\.Get$/.test(action);
}

export const isInUse = (code: string): boolean => IN_USE.test(code);

export const mayBeLag = (code: string): boolean => MAY_BE_LAG.test(code);
