import { z } from 'zod';

const ms = z.int().min(0);
const errorCode = z.string().min(1);
const replay = z.enum(['error', 'success']);

/** How an image sets its kubelet and its agents up. */
const nodeImage = z.strictObject({
  system: z.enum(['linux', 'windows']).optional(),
  taints: z
    .array(
      z.strictObject({
        key: z.string().min(1),
        value: z.string().optional(),
        effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
      }),
    )
    .optional(),
  devices: z.record(z.string(), z.int().min(1)).optional(),
  devicesMs: ms.optional(),
  volumeLimits: z.record(z.string(), z.int().min(1)).optional(),
});

export type NodeImage = z.output<typeof nodeImage>;

const configSchema = z.strictObject({
  autoProvision: z.boolean(),
  missingNames: z.array(z.string()),
  rateLimits: z.boolean(),
  latencyMs: ms.max(3_600_000),
  readLagMs: ms,
  pendingMs: ms,
  shuttingDownMs: ms,
  terminatedVisibleMs: ms,
  terminatedTagsMs: ms,
  targetDrainMs: ms,
  maxPageSize: z.int().min(1),
  emptyPages: z.boolean(),
  shufflePages: z.boolean(),

  spotWander: z.number().min(0).max(0.9),
  spotWanderMs: ms.min(1),

  joinNodes: z.boolean(),
  brokenImages: z.array(z.string()),
  nodeImages: z.record(z.string(), nodeImage),
  requestCertificates: z.boolean(),
  nodeProviderId: z.boolean(),
  bootMs: ms,
  networkMs: ms,
  gpuDriverMs: ms,
  leaseMs: ms.min(500),
  podStopMs: ms,

  // What AWS leaves open. A client must be right under every value.
  clientTokenMs: ms,
  subnetScopesToken: z.boolean(),
  replayTerminated: replay,
  replayPartlyTerminated: replay,
  replayRefused: z.enum(['retry', 'refuse']),
  launchIndexGaps: z.boolean(),
  shortInstanceBucket: z.enum(['refuse', 'partial']),
  instanceBucketCode: errorCode,
  protectedInstanceCode: errorCode,
  elbThrottleCode: errorCode,
  launchOverLimit: z.enum(['refuse', 'partial']),
  addressInUseCode: z.enum(['InvalidIPAddress.InUse', 'AuthFailure']),

  // AWS's account.
  vcpuQuota: z.int().min(0).nullable(),
  spotVcpuQuota: z.int().min(0).nullable(),
  maxLaunchCount: z.int().min(1).nullable(),
  deniedActions: z.array(z.string()),
  disabledKeys: z.array(z.string()),
  disruptedZones: z.array(z.string()),

  // AWS's networks.
  autoProvisionNetwork: z.boolean(),
  vpcQuota: z.int().min(0),
  internetGatewayQuota: z.int().min(0),
  addressQuota: z.int().min(0),
  natGatewayQuota: z.int().min(0),
  groupRuleQuota: z.int().min(0),

  // Azure.
  minorOperationMs: ms,
  pollAfterSeconds: z.int().min(0),
  nicReservationMs: ms,
  nicReservedAfterDelete: z.boolean(),
  statusLacksPower: z.boolean(),
  coreQuota: z.int().min(0).nullable(),
  spotCoreQuota: z.int().min(0).nullable(),
  familyCoreQuotas: z.record(z.string(), z.int().min(0)),
  publicIpQuota: z.int().min(0).nullable(),
  soldOut: z.array(z.strictObject({ size: z.string(), zone: z.string().optional() })),
  newestApiVersion: z.string(),
  trustedLaunchDefault: z.boolean(),
  zonelessLocations: z.array(z.string()),
  tokenAudience: z.string(),
  tokenLifetimeMs: ms,
});

export type SimulatorConfig = z.output<typeof configSchema>;
export const configPatchSchema = configSchema.partial();

export const DEFAULT_CONFIG: SimulatorConfig = {
  autoProvision: true,
  missingNames: [],
  rateLimits: true,
  latencyMs: 0,
  readLagMs: 500,
  pendingMs: 2000,
  shuttingDownMs: 2000,
  terminatedVisibleMs: 3_600_000,
  terminatedTagsMs: 3_600_000,
  targetDrainMs: 2000,
  maxPageSize: 1000,
  emptyPages: false,
  shufflePages: false,

  spotWander: 0,
  spotWanderMs: 3_600_000,

  joinNodes: true,
  brokenImages: [],
  nodeImages: {},
  requestCertificates: false,
  nodeProviderId: true,
  bootMs: 3000,
  networkMs: 1500,
  gpuDriverMs: 0,
  leaseMs: 10_000,
  podStopMs: 1000,

  clientTokenMs: 24 * 3_600_000,
  subnetScopesToken: true,
  replayTerminated: 'error',
  replayPartlyTerminated: 'success',
  replayRefused: 'retry',
  launchIndexGaps: false,
  shortInstanceBucket: 'refuse',
  instanceBucketCode: 'RequestLimitExceeded',
  protectedInstanceCode: 'OperationNotPermitted',
  elbThrottleCode: 'Throttling',
  launchOverLimit: 'partial',
  addressInUseCode: 'InvalidIPAddress.InUse',

  vcpuQuota: null,
  spotVcpuQuota: null,
  maxLaunchCount: null,
  deniedActions: [],
  disabledKeys: [],
  disruptedZones: [],

  autoProvisionNetwork: true,
  vpcQuota: 5,
  internetGatewayQuota: 5,
  addressQuota: 5,
  natGatewayQuota: 5,
  groupRuleQuota: 60,

  minorOperationMs: 500,
  pollAfterSeconds: 2,
  nicReservationMs: 180_000,
  nicReservedAfterDelete: false,
  statusLacksPower: false,
  coreQuota: null,
  spotCoreQuota: null,
  familyCoreQuotas: {},
  publicIpQuota: null,
  soldOut: [],
  newestApiVersion: '',
  trustedLaunchDefault: false,
  zonelessLocations: ['northcentralus', 'westcentralus', 'westus'],
  tokenAudience: '',
  tokenLifetimeMs: 3_600_000,
};
