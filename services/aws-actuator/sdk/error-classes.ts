import { ErrorClass } from '../../../libs/gen/drover/v1/cloud.js';

export type AwsService =
  'ec2' | 'elb' | 'elbv2' | 'iam' | 'kms' | 'pricing' | 'route53' | 'servicequotas' | 'sts';

/** An error that AWS itself sent, with its code as on the wire. */
interface Refusal {
  service: AwsService;
  action: string;
  status: number;
  code: string;
}

const oneOf = (...patterns: string[]) => new RegExp(`^(?:${patterns.join('|')})(?:Exception)?$`);

const THROTTLED = oneOf(
  'RequestLimitExceeded',
  'RequestResourceCountExceeded',
  'Throttling',
  '(?:EC2|Request)?Throttled',
  'TooManyRequests',
  'PriorRequestNotComplete',
);
const AUTH = oneOf(
  'AuthFailure(?:\\..+)?',
  'UnauthorizedOperation',
  'AccessDenied',
  'InvalidClientTokenId',
  'InvalidAccessKeyId',
  'UnrecognizedClient',
  '(?:Expired|Invalid|InvalidIdentity|InvalidSecurity|MissingAuthentication)Token',
  'RequestExpired',
  'RequestTimeTooSkewed',
  'SignatureDoesNotMatch',
  '(?:Incomplete|Invalid)Signature',
  'OptInRequired',
  'PendingVerification',
  'Blocked',
);
const CAPACITY = oneOf(
  'Insufficient.*Capacity.*',
  'InsufficientFreeAddressesInSubnet',
  'ReservationCapacityExceeded',
  'Unsupported',
  'UnfulfillableCapacity',
  'SpotMaxPriceTooLow',
  'InvalidCapacityReservationState\\.PendingActivation',
  '(?:Unavailable|Incompatible)HostRequirements',
);
// Too many tags, filters or groups are the request's fault, whatever their codes look like.
const REQUEST_TOO_BIG = oneOf(
  '(?:Tag|Filter|SecurityGroupsPerInstance|SecurityGroupsPerInterface)LimitExceeded',
);
const QUOTA = oneOf(
  '.+LimitExceeded',
  'MaxSpotInstanceCountExceeded',
  'TooMany(?:Targets|TargetGroups|LoadBalancers|Listeners|HostedZones)',
  'TooManyRegistrations.*',
);
const NOT_THE_REQUEST = oneOf('InvalidPaginationToken', 'InvalidNextToken', 'InvalidAction', 'Unknown');
const ABOUT_THE_REQUEST = oneOf(
  '(?:Invalid|Missing|Unknown|Unsupported|Malformed|NoSuch).+',
  '.*(?:Malformed|NotFound)',
  'ValidationError',
  'VPCIdNotSpecified',
  'TagPolicyViolation',
  'TooManyTags',
  'ConflictingDomainExists',
  'EncryptedVolumesNotSupported',
  'VolumeTypeNotAvailableInZone',
  'ZonesMismatched',
  'VolumeIOPSLimit',
);
/** A create has met something in its place, which an earlier attempt may have put there. */
export const COLLISION = oneOf(
  'InvalidSubnet\\.Conflict',
  'Invalid(?:Group|Permission)\\.Duplicate',
  'Resource\\.AlreadyAssociated',
  '(?:Route|HostedZone)AlreadyExists',
  'Duplicate(?:LoadBalancerName|TargetGroupName|Listener)',
  'IdempotentParameterMismatch',
);
export const IN_USE = oneOf(
  'DependencyViolation',
  'Invalid(?:IPAddress|Group)\\.InUse',
  'ResourceInUse',
  'HostedZoneNotEmpty',
);
/** No instance has a malformed id, so that is "not found" too. */
export const NO_SUCH_INSTANCE = /^InvalidInstanceID\.(?:NotFound|Malformed)$/;
const UNKNOWN_RESOURCE = oneOf('.+\\.NotFound', 'InvalidID', 'InvalidTarget', 'InvalidInstance');

/** These name only what a read has just shown, so "not found" means that AWS lags behind itself. */
const ACTS_ON_WHAT_WAS_SEEN = new Set([
  'CreateTags',
  'TerminateInstances',
  'DescribeVpcs',
  'DescribeDhcpOptions',
  'RegisterTargets',
  'DeregisterTargets',
  'RegisterInstancesWithLoadBalancer',
]);

/** EC2 also says AuthFailure to good credentials, about a resource. This gives the code that it means. */
export function meaningOf(action: string, code: string, message: string): string {
  if (code !== 'AuthFailure') return code;
  if (/not authorized for images?\b/i.test(message)) return 'InvalidAMIID.Unavailable';
  // A NAT gateway holds its address for a while after it has gone.
  return action === 'ReleaseAddress' && !/credentials/i.test(message) ? 'InvalidIPAddress.InUse' : code;
}

/** Only INVALID fails a Machine, so a code that is in doubt is TRANSIENT. */
export function classOf({ service, action, status, code }: Refusal): ErrorClass {
  if (THROTTLED.test(code) || status === 429) return ErrorClass.THROTTLED;
  if (CAPACITY.test(code)) return ErrorClass.CAPACITY;
  if (status >= 500) return ErrorClass.TRANSIENT;
  if (service === 'sts' || AUTH.test(code) || status === 401 || status === 403) return ErrorClass.AUTH;
  if (REQUEST_TOO_BIG.test(code)) return ErrorClass.INVALID;
  if (QUOTA.test(code)) return ErrorClass.QUOTA;
  if (COLLISION.test(code) || IN_USE.test(code)) return ErrorClass.TRANSIENT;
  if (ACTS_ON_WHAT_WAS_SEEN.has(action) && UNKNOWN_RESOURCE.test(code)) return ErrorClass.TRANSIENT;
  return ABOUT_THE_REQUEST.test(code) && !NOT_THE_REQUEST.test(code)
    ? ErrorClass.INVALID
    : ErrorClass.TRANSIENT;
}
