import { z } from 'zod';
import { regionName } from '../../libs/providers/aws/provider-spec.js';
import { count, optionalText, requiredText } from '../../libs/schema/fields.js';
import { commonSchema, label, poolSchema, userTags } from './schema.js';

const machines = z.object({
  type: optionalText,
  zones: z.array(label).optional(),
  amiID: optionalText,
  iamProfile: optionalText,
  additionalSecurityGroupIDs: z.array(requiredText).optional(),
  rootVolume: z
    .object({
      size: count.optional(),
      type: optionalText,
      iops: count.optional(),
      throughput: count.optional(),
      kmsKeyARN: optionalText,
    })
    .optional(),
  metadataService: z.object({ authentication: z.enum(['Required', 'Optional']).optional() }).optional(),
});

const subnet = z.object({ id: label, roles: z.array(z.object({ type: requiredText })).optional() });

export const awsConfigSchema = commonSchema.extend({
  compute: z.array(poolSchema(z.object({ aws: machines.optional() }))).optional(),
  platform: z.object({
    aws: z.object({
      region: regionName,
      amiID: optionalText,
      userTags,
      serviceEndpoints: z.array(z.object({ name: requiredText, url: requiredText })).optional(),
      subnets: z.array(label).optional(),
      vpc: z.object({ subnets: z.array(subnet).optional() }).optional(),
      defaultMachinePlatform: machines.optional(),
    }),
  }),
});

export type AwsConfig = z.infer<typeof awsConfigSchema>;
export type AwsMachines = z.infer<typeof machines>;
