import { z } from 'zod';
import { count, freeForm, objectName, optionalText, requiredText } from '../../schema/fields.js';
import { DNS_LABEL } from '../../schema/names.js';

export const AWS_SPEC_KIND = 'AWSMachineProviderConfig';

/** A region becomes part of a host name. No list of regions is built in. */
export const regionName = z
  .string()
  .regex(DNS_LABEL.pattern, 'must be a region name of lower-case letters, digits and "-", such as us-east-2');

// Exports are full of empty strings and zeros that mean "unset". Reading drops an empty string
// only from an enum or a field with a default, so read every other optional field by its truthiness.

const filter = z.object({ name: requiredText, values: z.array(z.string()).optional() });

/** `id` wins over `filters`. The format of an id is for AWS to judge. */
const reference = z.object({ id: optionalText, arn: optionalText, filters: z.array(filter).optional() });

const tag = z.object({ name: requiredText, value: z.string().default('') });

const host = z.object({
  affinity: z.enum(['AnyAvailable', 'DedicatedHost']),
  dedicatedHost: z
    .object({
      allocationStrategy: z.enum(['UserProvided', 'Dynamic']).optional(),
      id: z
        .string()
        .regex(/^(?:h-(?:[0-9a-f]{8}|[0-9a-f]{17}))?$/, 'must be "h-" and 8 or 17 lower-case hex digits')
        .optional(),
      dynamicHostAllocation: z.object({ tags: z.array(tag).optional() }).optional(),
    })
    .optional(),
});

const blockDevice = z.object({
  /** Unset for the root device. */
  deviceName: optionalText,
  ebs: z
    .object({
      volumeSize: count.optional(),
      volumeType: optionalText,
      encrypted: z.boolean().optional(),
      iops: count.optional(),
      throughputMib: count.optional(),
      kmsKey: reference.optional(),
      deleteOnTermination: z.boolean().optional(),
    })
    .optional(),
  noDevice: optionalText,
  virtualName: optionalText,
});

export const awsProviderSpecSchema = z.object({
  apiVersion: optionalText,
  kind: z.literal(AWS_SPEC_KIND).default(AWS_SPEC_KIND),
  metadata: freeForm.optional(),
  ami: reference,
  instanceType: requiredText.default('m5.large'),
  placement: z.object({
    region: regionName,
    availabilityZone: optionalText,
    tenancy: z.enum(['default', 'dedicated', 'host']).optional(),
    host: host.optional(),
  }),
  placementGroupName: optionalText,
  /** 0 means unset. */
  placementGroupPartition: count.max(7).optional(),
  subnet: reference.optional(),
  securityGroups: z.array(reference).optional(),
  deviceIndex: count.optional(),
  publicIp: z.boolean().optional(),
  networkInterfaceType: z.enum(['ENA', 'EFA']).optional(),
  iamInstanceProfile: reference.optional(),
  keyName: optionalText,
  userDataSecret: z.object({ name: objectName }).default({ name: 'worker-user-data' }),
  /** Absent for the SDK's default chain. */
  credentialsSecret: z.object({ name: objectName }).optional(),
  tags: z.array(tag).optional(),
  blockDevices: z.array(blockDevice).optional(),
  spotMarketOptions: z.object({ maxPrice: optionalText }).optional(),
  /** Unset means Spot if `spotMarketOptions` is there, else OnDemand. */
  marketType: z.enum(['OnDemand', 'Spot', 'CapacityBlock']).optional(),
  capacityReservationId: z
    .string()
    .regex(/^(?:cr-[0-9a-f]{17})?$/, 'must be "cr-" and 17 lower-case hex digits')
    .optional(),
  metadataServiceOptions: z
    .object({ authentication: z.enum(['Required', 'Optional']).optional() })
    .optional(),
  cpuOptions: z
    .object({ confidentialCompute: z.enum(['Disabled', 'AMDEncryptedVirtualizationNestedPaging']) })
    .optional(),
  loadBalancers: z.array(z.object({ name: requiredText, type: z.enum(['classic', 'network']) })).optional(),
});

export type AwsProviderSpec = z.infer<typeof awsProviderSpecSchema>;
export type AwsReference = z.infer<typeof reference>;
