// What the simulator reads of request bodies. Fields that it does not know are kept and echoed.
import { z } from 'zod';
import { AzureError, invalidParameter } from './errors.js';
import { canonicalLocation } from './ids.js';

export type Tags = Record<string, string>;

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

// z.record would lose a tag named __proto__.
export const tagsSchema = z.custom<Tags>(
  (value) => isRecord(value) && Object.values(value).every((text) => typeof text === 'string'),
  'must be a map of strings',
);

const text = z.string().min(1);
const link = z.looseObject({ id: text });
const deleteOption = z.enum(['Delete', 'Detach']).optional();
const located = { location: text.transform(canonicalLocation), tags: tagsSchema.optional() };
const zones = z.array(text).optional();

const disk = {
  name: text.optional(),
  createOption: z.enum(['FromImage', 'Empty']),
  diskSizeGB: z.int().min(1).max(65_536).optional(),
  managedDisk: z.looseObject({ storageAccountType: text.optional() }).optional(),
  deleteOption,
};
const osDisk = z.looseObject({
  ...disk,
  osType: z.enum(['Linux', 'Windows']).optional(),
  diffDiskSettings: z.looseObject({ option: z.literal('Local') }).optional(),
});
const dataDisk = z.looseObject({ ...disk, lun: z.int().min(0).max(63) });

export const vmBody = z.looseObject({
  ...located,
  zones,
  identity: z.looseObject({ userAssignedIdentities: z.record(text, z.unknown()).optional() }).optional(),
  properties: z.looseObject({
    hardwareProfile: z.looseObject({ vmSize: text }),
    storageProfile: z.looseObject({
      imageReference: z.looseObject({
        id: text.optional(),
        publisher: text.optional(),
        offer: text.optional(),
        sku: text.optional(),
        version: text.optional(),
      }),
      osDisk,
      dataDisks: z.array(dataDisk).optional(),
    }),
    osProfile: z.looseObject({
      computerName: text,
      adminUsername: text,
      customData: z.string().optional(),
      linuxConfiguration: z.looseObject({}).optional(),
    }),
    networkProfile: z.looseObject({
      networkInterfaces: z
        .array(z.looseObject({ id: text, properties: z.looseObject({ deleteOption }).optional() }))
        .min(1),
    }),
    availabilitySet: link.optional(),
    securityProfile: z.looseObject({ securityType: text.optional() }).optional(),
    additionalCapabilities: z.looseObject({ ultraSSDEnabled: z.boolean().optional() }).optional(),
    priority: z.enum(['Regular', 'Low', 'Spot']).optional(),
    evictionPolicy: z.enum(['Deallocate', 'Delete']).optional(),
    billingProfile: z.looseObject({ maxPrice: z.number().optional() }).optional(),
  }),
});

const ipConfiguration = z.looseObject({
  name: text,
  properties: z.looseObject({
    subnet: link,
    privateIPAddressVersion: z.enum(['IPv4', 'IPv6']).optional(),
    publicIPAddress: z
      .looseObject({ id: text, properties: z.looseObject({ deleteOption }).optional() })
      .optional(),
    loadBalancerBackendAddressPools: z.array(link).optional(),
    loadBalancerInboundNatRules: z.array(link).optional(),
    applicationSecurityGroups: z.array(link).optional(),
  }),
});

export const nicBody = z.looseObject({
  ...located,
  properties: z.looseObject({
    ipConfigurations: z.array(ipConfiguration).min(1),
    networkSecurityGroup: link.optional(),
    enableAcceleratedNetworking: z.boolean().optional(),
  }),
});

export const publicIpBody = z.looseObject({
  ...located,
  zones,
  sku: z.looseObject({ name: text.optional() }).optional(),
  properties: z
    .looseObject({
      deleteOption,
      dnsSettings: z.looseObject({ domainNameLabel: text.optional() }).optional(),
    })
    .optional(),
});

export const availabilitySetBody = z.looseObject({
  ...located,
  sku: z.looseObject({ name: text.optional() }).optional(),
  properties: z
    .looseObject({
      platformFaultDomainCount: z.int().min(1).default(2),
      platformUpdateDomainCount: z.int().min(1).max(20).default(5),
    })
    .prefault({}),
});

export const groupBody = z.looseObject(located);

export const networkBody = z.looseObject({
  ...located,
  properties: z.looseObject({
    addressSpace: z.looseObject({ addressPrefixes: z.array(z.cidrv4()).min(1) }),
    subnets: z.array(z.unknown()).max(0, 'the simulator takes subnets only by their own PUT').optional(),
  }),
});

export const subnetBody = z.looseObject({
  tags: z.undefined().optional(),
  properties: z.looseObject({
    addressPrefix: z.cidrv4(),
    networkSecurityGroup: link.optional(),
    natGateway: link.optional(),
  }),
});

export const securityGroupBody = z.looseObject({ ...located, properties: z.looseObject({}).optional() });

export const natGatewayBody = z.looseObject({
  ...located,
  sku: z.looseObject({ name: z.enum(['Standard', 'StandardV2']) }),
  properties: z.looseObject({ publicIpAddresses: z.array(link).optional() }).optional(),
});

export const tagsBody = z.looseObject({ tags: tagsSchema.optional() });

export type GroupBody = z.output<typeof groupBody>;
export type NetworkBody = z.output<typeof networkBody>;
export type SubnetBody = z.output<typeof subnetBody>;
export type SecurityGroupBody = z.output<typeof securityGroupBody>;
export type NatGatewayBody = z.output<typeof natGatewayBody>;
export type VmBody = z.output<typeof vmBody>;
export type DiskBody = z.output<typeof osDisk> | z.output<typeof dataDisk>;
export type NicBody = z.output<typeof nicBody>;
export type IpConfiguration = z.output<typeof ipConfiguration>;
export type PublicIpBody = z.output<typeof publicIpBody>;
export type AvailabilitySetBody = z.output<typeof availabilitySetBody>;

export function parseBody<Body extends { tags?: Tags }>(schema: z.ZodType<Body>, input: unknown): Body {
  const result = schema.safeParse(input);
  if (!result.success) {
    const [issue] = result.error.issues;
    const target = issue?.path.join('.') || 'body';
    throw invalidParameter(target, `The value of parameter ${target} is invalid: ${issue?.message}.`);
  }
  checkTags(result.data.tags ?? {});
  return result.data;
}

function checkTags(tags: Tags): void {
  const keys = Object.keys(tags);
  if (keys.length > 50) throw new AzureError('TooManyTags', 'A resource can have at most 50 tags.');
  if (new Set(keys.map((key) => key.toLowerCase())).size < keys.length) {
    throw new AzureError('InvalidTag', 'Two tag names differ only in letter case.');
  }
  for (const [key, value] of Object.entries(tags)) {
    if (/[/\\<>%&?]/.test(key)) {
      throw new AzureError('InvalidTagNameCharacters', `The tag name '${key}' has a reserved character.`);
    }
    if (key === '' || key.length > 512) {
      throw new AzureError('InvalidTagNameLength', 'A tag name must have 1 to 512 characters.');
    }
    if (value.length > 256) {
      throw new AzureError('InvalidTagValueLength', `The value of tag '${key}' is over 256 characters.`);
    }
  }
}
